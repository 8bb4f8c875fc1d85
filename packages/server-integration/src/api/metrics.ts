/** The gateway's counters, with gauges that are read when someone asks. */
import { Effect, Metric } from "effect";
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics";
import type { Account } from "../account/account.ts";
import type { HostError } from "../host-error.ts";
import { status } from "../operations/status.ts";

const pending = Metric.gauge("crumble_receipts_pending", {
  description: "Receipts that wait for a bot or for delivery",
});
const failed = Metric.gauge("crumble_receipts_failed", {
  description: "Receipts whose turn or delivery failed",
});
const storageFault = Metric.gauge("crumble_storage_fault", { description: "1 while the database fails" });
const connected = Metric.gauge("crumble_adapter_connected", {
  description: "1 while the adapter is connected",
});

export const metrics: Effect.Effect<string, HostError, Account> = Effect.gen(function* () {
  const now = yield* status;
  yield* Metric.update(pending, now.pendingCount ?? Number.NaN);
  yield* Metric.update(failed, now.failedCount ?? Number.NaN);
  yield* Metric.update(storageFault, Number(now.storageFault !== null));
  for (const connection of now.connections) {
    const series = Metric.withAttributes(connected, { adapter: connection.adapterId });
    yield* Metric.update(series, Number(connection.status === "connected"));
  }
  return yield* PrometheusMetrics.format();
});
