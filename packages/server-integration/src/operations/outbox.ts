/** Deliveries that the owner asks for. They are stored first, so they need no running server. */
import * as Outbox from "@crumble/gateway/triggers/outbox";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import type { Account } from "../account-runtime.ts";
import type { Queued } from "../api/schemas.ts";
import { RunningServer } from "../running-server.ts";

type Queueing = Effect.Effect<Queued, Outbox.OutboxError | StoreError, Account>;

/** Never fails: the rows are committed, and a script that saw a failure would queue its text a second time. */
const handOver = (adapterIds: ReadonlyArray<string>): Effect.Effect<string, never, RunningServer> =>
  RunningServer.use((server) =>
    Effect.andThen(server.ask("reload", null), server.ask("liveStatus", null)),
  ).pipe(
    Effect.match({
      onFailure: ({ message }) => `The server has not taken it up. ${message}`,
      onSuccess: (live) => {
        if (!live) return "No server is running: delivery waits for one to start, for up to 24 hours.";
        const down = live.connections.find(
          (each) => each.status !== "connected" && adapterIds.includes(each.adapterId),
        );
        return down
          ? `The server is running, but ${down.label} is not connected (${down.error ?? down.status}). Delivery there waits for up to 24 hours.`
          : 'The running server has taken it up. "crumble-gateway status" shows a delivery that waits or fails.';
      },
    }),
  );

export const queueText = (outgoing: Outbox.Outgoing): Queueing =>
  Effect.zipWith(Outbox.send(outgoing), handOver([outgoing.adapter.id]), (id, outlook) => ({
    receiptIds: [id],
    outlook,
  }));

export const queueFailed = (receiptId?: number): Queueing =>
  Effect.flatMap(Outbox.retry(receiptId), (reopened) =>
    Effect.map(handOver(reopened.map(({ adapterId }) => adapterId)), (outlook) => ({
      receiptIds: reopened.map(({ id }) => id),
      outlook,
    })),
  );

export const queueAgain = (receiptId: number): Queueing =>
  Effect.flatMap(Outbox.askAgain(receiptId), ({ id, adapterId }) =>
    Effect.map(handOver([adapterId]), (outlook) => ({ receiptIds: [id], outlook })),
  );
