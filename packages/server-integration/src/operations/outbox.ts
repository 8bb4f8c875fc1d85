/** Deliveries that the owner asks for. They are stored first, so they need no running server. */
import * as Outbox from "@crumble/gateway/triggers/outbox";
import type { StoreError } from "@crumble/gateway/store-error";
import { Store } from "@crumble/gateway/store/store";
import { Effect } from "effect";
import type { Account } from "../account/account.ts";
import { askServer, liveStatus } from "../account/running-server.ts";
import { storeWithTerminal } from "../terminal.ts";
import type { Queued } from "./schemas.ts";

type Queueing = Effect.Effect<Queued, Outbox.OutboxError | StoreError, Account>;

/** Never fails: the rows are committed, and a script that saw a failure would queue its text a second time. */
export const notifyServer = (
  receipts: ReadonlyArray<{ readonly id: number; readonly adapterId: string }>,
): Effect.Effect<Queued, never, Account> =>
  Effect.andThen(askServer("takeUp", null), liveStatus).pipe(
    Effect.match({
      onFailure: ({ message }) => `The server has not taken it up. ${message}`,
      onSuccess: (live) => {
        if (!live) return "No server is running: delivery waits for one to start, for up to 24 hours.";
        const down = live.connections.find(
          ({ adapterId, status }) =>
            status !== "connected" && receipts.some((each) => each.adapterId === adapterId),
        );
        return down
          ? `The server is running, but ${down.label} is not connected (${down.error ?? down.status}). Delivery there waits for up to 24 hours.`
          : 'The running server has taken it up. "crumble-gateway status" shows a delivery that waits or fails.';
      },
    }),
    Effect.map((outlook) => ({ receiptIds: receipts.map(({ id }) => id), outlook })),
  );

export const queueMessage = (outgoing: Outbox.Outgoing): Queueing =>
  Effect.flatMap(Outbox.send(outgoing), (id) => notifyServer([{ id, adapterId: outgoing.adapter.id }]));

/** The terminal is allowed whenever it is open, though no stored configuration says so. */
const withTerminal = Effect.provideServiceEffect(Store, storeWithTerminal);

export const queueFailed = (receiptId?: number): Queueing =>
  Effect.flatMap(withTerminal(Outbox.retryAndReport(receiptId)), ({ reopened, declined }) =>
    Effect.map(notifyServer(reopened), (queued) => (declined ? { ...queued, declined } : queued)),
  );

export const queueAgain = (receiptId: number): Queueing =>
  Effect.flatMap(withTerminal(Outbox.askAgain(receiptId)), (receipt) => notifyServer([receipt]));
