/** Deliveries that the owner asks for. They only write rows: a running gateway takes them up on `reload`. */
import { randomUUID } from "node:crypto";
import { Clock, Data, Effect } from "effect";
import { defaultAdapterConfig } from "../adapter-config.ts";
import type { ChatAdapter } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { compose, composeLiteral } from "../text/compose.ts";
import { MAX_ANSWER_LENGTH, MAX_PENDING } from "../limits.ts";
import { OWNER_DM } from "../store/receipt.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { NewReceipt, Reopened } from "../store/receipts.ts";

export class OutboxError extends Data.TaggedError("OutboxError")<{ readonly message: string }> {}

export interface Outgoing {
  readonly adapter: ChatAdapter;
  readonly text: string;
  /** Default: the owner's DM. */
  readonly channelId?: string | undefined;
  /** Read `text` as Markdown. By default it is shown as it is. */
  readonly markdown?: boolean | undefined;
}

/** The receipt for text that answers no message. */
export const unprompted = (
  { adapter, text, channelId = OWNER_DM, markdown = false }: Outgoing,
  { kind, ownerId, createdAt }: Pick<NewReceipt, "kind" | "ownerId" | "createdAt">,
): NewReceipt => ({
  adapterId: adapter.id,
  channelId,
  messageId: `${kind}-${randomUUID()}`,
  kind,
  sentAt: null,
  parentChannelId: null,
  isDirectMessage: channelId === OWNER_DM,
  ownerId,
  botId: null,
  input: null,
  files: null,
  ...(markdown ? compose : composeLiteral)(adapter, text),
  isLiteral: !markdown,
  reason: null,
  createdAt,
});

/** Gives the ID of the receipt. */
export const send = Effect.fnUntraced(function* (
  outgoing: Outgoing,
): Effect.fn.Return<number, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const { adapter, text } = outgoing;
  const refuse = (cause: string): OutboxError => new OutboxError({ message: `Nothing was sent: ${cause}.` });
  if (text.length > MAX_ANSWER_LENGTH) return yield* refuse("the text is over a million characters");
  if (outgoing.channelId === OWNER_DM) return yield* refuse("the channel ID is empty");
  const config = (yield* store.configs)[adapter.id] ?? defaultAdapterConfig;
  const createdAt = yield* Clock.currentTimeMillis;
  const receipt = unprompted(outgoing, { kind: "send", ownerId: config.ownerId, createdAt });
  if (!receipt.parts?.length) return yield* refuse("the text is empty");
  const refused = config.enabled ? whyNotAllowed(config, config.ownerId, receipt) : "the adapter is disabled";
  if (refused) return yield* refuse(`${refused}. See adapters.${adapter.id} in the configuration`);
  const { pendingCount } = yield* store.report({ limit: 0 });
  if (pendingCount >= MAX_PENDING) return yield* refuse(`${pendingCount} messages are waiting already`);
  const stored = yield* store.insert(receipt);
  return stored ? stored.id : yield* Effect.die("A random ID was repeated.");
});

/** Puts one failed receipt, or all that can be, back in line for the parts that are missing. No bot runs again. */
export const retry = Effect.fnUntraced(function* (
  receiptId?: number,
): Effect.fn.Return<ReadonlyArray<Reopened>, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const reopened = yield* store.reopen(yield* Clock.currentTimeMillis, { id: receiptId });
  if (reopened.length > 0 || receiptId === undefined) return reopened;
  return yield* new OutboxError({
    message: `Receipt ${receiptId} cannot be retried: it has not failed, or it failed before there was an answer. "crumble-gateway status" lists those that can.`,
  });
});

/** Puts the question of a failed turn to its bot again, as a new receipt. */
export const askAgain = Effect.fnUntraced(function* (
  receiptId: number,
): Effect.fn.Return<Reopened, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const added = yield* store.askAgain(receiptId, yield* Clock.currentTimeMillis);
  if (added) return added;
  return yield* new OutboxError({
    message: `Receipt ${receiptId} cannot be asked again: its bot did not fail, or it has been asked again already. "crumble-gateway status" lists those that can.`,
  });
});
