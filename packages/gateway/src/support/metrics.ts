/** The gateway's counters, in Effect's metric registry. Their labels come from fixed sets. */
import { Effect, Metric } from "effect";

type Count<Value extends string> = (adapterId: string, value: Value) => Effect.Effect<void>;

const counter = (name: string, description: string, label: string): Count<string> => {
  const series = new Map<string, Effect.Effect<void>>();
  return (adapter: string, value: string): Effect.Effect<void> => {
    const key = `${adapter} ${value}`;
    const increment =
      series.get(key) ??
      Metric.update(
        Metric.counter(name, { description, incremental: true, attributes: { adapter, [label]: value } }),
        1,
      );
    series.set(key, increment);
    return increment;
  };
};

export const countMessage: Count<"accepted" | "ignored" | "duplicate"> = counter(
  "crumble_messages_total",
  "Messages that adapters have passed on",
  "outcome",
);

export const countReceipt: Count<"delivered" | "refused" | "failed"> = counter(
  "crumble_receipts_finished_total",
  "Receipts that have ended",
  "state",
);

export const countFailedAttempt: Count<"rate_limit" | "error"> = counter(
  "crumble_failed_attempts_total",
  "Requests to a platform that failed during delivery",
  "cause",
);
