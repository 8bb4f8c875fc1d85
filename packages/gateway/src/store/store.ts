/** Everything that the gateway keeps. It needs no running gateway, so commands use it too. */
import { Context, Effect, Layer } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { Database } from "./database.ts";
import { layerPer } from "./layer-per.ts";
import { type AdapterRows, adapterRows } from "./adapters.ts";
import { type FailedTurnRows, failedTurnRows } from "./failed-turns.ts";
import { type LossRows, lossRows } from "./losses.ts";
import { type GapRows, gapRows } from "./gaps.ts";
import { type PairingRows, pairingRows } from "./pairing.ts";
import { type PreviewRows, previewRows } from "./previews.ts";
import { type TurnRows, turnRows } from "./turns.ts";
import { type ReceiptRows, receiptRows } from "./receipts.ts";
import { type ReportRows, reportRows } from "./reports.ts";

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
