/** Everything that the gateway keeps. It needs no running gateway, so commands use it too. */
import { Context, Effect, Layer } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { adapterRows } from "./adapters.ts";
import { conversationRows } from "./conversations.ts";
import { Database } from "./database.ts";
import { deliveryRows } from "./deliveries.ts";
import { fileRows } from "./files.ts";
import { gapRows } from "./gaps.ts";
import { layerPer } from "./layer-per.ts";
import { lossRows } from "./losses.ts";
import { newReceiptRows } from "./new-receipts.ts";
import { pairingRows } from "./pairing.ts";
import { pendingRows } from "./pending.ts";
import { previewRows } from "./previews.ts";
import { makeQueries } from "./queries.ts";
import { receiptRows } from "./receipts.ts";
import { reportRows } from "./reports.ts";
import { triggerRows } from "./triggers.ts";
import { turnRows } from "./turns.ts";

const make = Effect.map(makeQueries, (queries) => ({
  /** Makes several calls of this Store one commit. */
  atomically: queries.write,
  emptyLog: queries.emptyLog,
  requestIdOf: queries.requestIdOf,
  ...adapterRows(queries),
  ...conversationRows(queries),
  ...deliveryRows(queries),
  ...fileRows(queries),
  ...gapRows(queries),
  ...lossRows(queries),
  ...newReceiptRows(queries),
  ...pairingRows(queries),
  ...pendingRows(queries),
  ...previewRows(queries),
  ...receiptRows(queries),
  ...reportRows(queries),
  ...triggerRows(queries),
  ...turnRows(queries),
}));

export class Store extends Context.Service<Store>()("crumble/Store", { make }) {
  static readonly layer: Layer.Layer<Store, never, Database | SqlClient> = layerPer(
    Database,
    Layer.effect(this, make),
  );
}
