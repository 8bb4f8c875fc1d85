/** Everything that the gateway keeps. It needs no running gateway, so commands use it too. */
import { Context, Effect, Layer } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { Database } from "./database.ts";
import { layerPer } from "./layer-per.ts";
import { type AdapterRows, adapterRows } from "./store/adapters.ts";
import { type FailedTurnRows, failedTurnRows } from "./store/failed-turns.ts";
import { type LossRows, lossRows } from "./store/losses.ts";
import { type GapRows, gapRows } from "./store/gaps.ts";
import { type PairingRows, pairingRows } from "./store/pairing.ts";
import { type PreviewRows, previewRows } from "./store/previews.ts";
import { type TurnRows, turnRows } from "./store/turns.ts";
import { type ReceiptRows, receiptRows } from "./store/receipts.ts";
import { type ReportRows, reportRows } from "./store/reports.ts";

export class Store extends Context.Service<
  Store,
  AdapterRows &
    FailedTurnRows &
    LossRows &
    GapRows &
    PairingRows &
    ReceiptRows &
    ReportRows &
    PreviewRows &
    TurnRows
>()("crumble/Store") {
  static readonly layer: Layer.Layer<Store, never, Database | SqlClient> = Layer.effect(
    Store,
    Effect.gen(function* () {
      return {
        ...(yield* adapterRows),
        ...(yield* failedTurnRows),
        ...(yield* lossRows),
        ...(yield* gapRows),
        ...(yield* pairingRows),
        ...(yield* previewRows),
        ...(yield* turnRows),
        ...(yield* receiptRows),
        ...(yield* reportRows),
      };
    }),
  ).pipe((layer) => layerPer(Database, layer));
}
