/** The outbox as a host uses it. A host knows its adapters by their IDs. */
import type { ChatAdapter } from "@crumble/gateway/adapter";
import { Gateway } from "@crumble/gateway/gateway";
import type { StoreError } from "@crumble/gateway/store-error";
import type { Store } from "@crumble/gateway/store/store";
import * as Outbox from "@crumble/gateway/triggers/outbox";
import { Effect } from "effect";

export { askAgain, OutboxError, type Outgoing, retry } from "@crumble/gateway/triggers/outbox";

type Sending<R> = Effect.Effect<number, Outbox.OutboxError | StoreError, R>;

/** Gives the ID of the receipt, which for text and a file is the file's. */
export function send(outgoing: Outbox.Outgoing): Sending<Store>;
export function send(outgoing: Outbox.OutgoingTo<string | ChatAdapter>): Sending<Store | Gateway>;
export function send({
  adapter,
  ...rest
}: Outbox.OutgoingTo<string | ChatAdapter>): Sending<Store | Gateway> {
  return typeof adapter === "string"
    ? Effect.flatMap(
        Gateway.use(({ adapters }) => Outbox.adapterNamed(adapters, adapter)),
        (found) => Outbox.send({ ...rest, adapter: found }),
      )
    : Outbox.send({ ...rest, adapter });
}
