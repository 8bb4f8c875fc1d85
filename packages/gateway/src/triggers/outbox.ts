/** Work that the owner asks for from outside the chat. It only writes rows: a running gateway takes them up on `takeUp` or `reload`. */
import { randomUUID } from "node:crypto";
import { Clock, Data, Effect } from "effect";
import { defaultAdapterConfig } from "../adapter-config.ts";
import type { Attachment, ChatAdapter } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { channelOf, ownerDm } from "../chat.ts";
import { MAX_ANSWER_LENGTH, MAX_PENDING } from "../limits.ts";
import type { StoreError } from "../store-error.ts";
import type { Reopened } from "../store/deliveries.ts";
import { Store } from "../store/store.ts";
import { composeAttachment, whyNotSendable } from "../text/attachment.ts";
import { compose, composeLiteral } from "../text/compose.ts";
import { type Retried, retryFailed, whyNotAgain } from "./retries.ts";

export class OutboxError extends Data.TaggedError("OutboxError")<{ readonly message: string }> {}

export interface Outgoing {
  readonly adapter: ChatAdapter;
  readonly text: string;
  /** Default: the owner's DM. */
  readonly channelId?: string | undefined;
  /** Read `text` as Markdown. By default it is shown as it is. */
  readonly markdown?: boolean | undefined;
  /** It follows the text, which may then be empty, as a receipt of its own. */
  readonly file?: Attachment | undefined;
}

/** A host knows its adapters by their IDs. */
export type OutgoingTo<Adapter> = Omit<Outgoing, "adapter"> & { readonly adapter: Adapter };

export const adapterNamed = (
  adapters: ReadonlyArray<ChatAdapter>,
  id: string,
): Effect.Effect<ChatAdapter, OutboxError> => {
  const found = adapters.find((adapter) => adapter.id === id);
  const known = adapters.map((adapter) => adapter.id).join(", ");
  const message = `Nothing was sent: there is no adapter "${id}". The adapters are: ${known}.`;
  return found ? Effect.succeed(found) : Effect.fail(new OutboxError({ message }));
};

/** Gives the ID of the receipt, which for text and a file is the file's. */
export const send = Effect.fnUntraced(function* ({
  adapter,
  text,
  channelId,
  markdown,
  file,
}: Outgoing): Effect.fn.Return<number, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const refuse = (cause: string): OutboxError => new OutboxError({ message: `Nothing was sent: ${cause}.` });
  if (text.length > MAX_ANSWER_LENGTH) return yield* refuse("the text is over a million characters");
  if (channelId === "") return yield* refuse("the channel ID is empty");
  const content = (markdown ? compose : composeLiteral)(adapter, text);
  const messages = [
    ...(content.parts.length > 0 ? [{ content }] : []),
    ...(file ? [composeAttachment(adapter, file)] : []),
  ];
  if (messages.length === 0) return yield* refuse("the text is empty");
  const unsendable = file && whyNotSendable(adapter, file.bytes.length);
  if (unsendable) return yield* refuse(unsendable);
  const config = (yield* store.configs)[adapter.id] ?? defaultAdapterConfig;
  const chat = channelId === undefined ? ownerDm : channelOf({ channelId, isDirectMessage: false });
  const refused = config.enabled ? whyNotAllowed(config, config.ownerId, chat) : "the adapter is disabled";
  if (refused) return yield* refuse(`${refused}. See adapters.${adapter.id} in the configuration`);
  const waiting = yield* store.countPending;
  if (waiting >= MAX_PENDING) return yield* refuse(`${waiting} messages are waiting already`);
  const createdAt = yield* Clock.currentTimeMillis;
  const common = {
    adapterId: adapter.id,
    origin: { _tag: "Send" },
    ownerId: config.ownerId,
    createdAt,
    chat,
  } as const;
  const inserting = Effect.forEach(messages, (message) =>
    store.insert({ _tag: "Sending", ...common, key: `send-${randomUUID()}`, ...message }),
  );
  const receipt = (yield* store.atomically(inserting)).at(-1);
  return receipt ? receipt.id : yield* Effect.die("A random ID was repeated.");
});

/** As `retry`, and says which were left out if only some were. */
export const retryAndReport = Effect.fnUntraced(function* (
  receiptId?: number,
): Effect.fn.Return<Retried, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const retried = yield* retryFailed(store, { id: receiptId }, yield* Clock.currentTimeMillis);
  if (retried.reopened.length > 0) return retried;
  if (retried.declined) return yield* new OutboxError({ message: retried.declined });
  if (receiptId === undefined) return retried;
  return yield* new OutboxError({
    message: `Receipt ${receiptId} cannot be retried: it has not failed, or it failed before there was an answer. "crumble-gateway status" lists those that can.`,
  });
});

/** Puts one failed receipt, or all that can be, back in line for the parts that are missing. No bot runs again. */
export const retry = (
  receiptId?: number,
): Effect.Effect<ReadonlyArray<Reopened>, OutboxError | StoreError, Store> =>
  Effect.map(retryAndReport(receiptId), ({ reopened }) => reopened);

/** Puts the question of a failed turn to its bot again, as a new receipt. */
export const askAgain = Effect.fnUntraced(function* (
  receiptId: number,
): Effect.fn.Return<Reopened, OutboxError | StoreError, Store> {
  const store = yield* Store;
  const declined = yield* whyNotAgain(store, receiptId);
  if (declined) return yield* new OutboxError({ message: declined });
  const added = yield* store.repeatTurn(receiptId, yield* Clock.currentTimeMillis);
  if (added) return added;
  return yield* new OutboxError({
    message: `Receipt ${receiptId} cannot be asked again: its bot did not fail, or it has been asked again already. "crumble-gateway status" lists those that can.`,
  });
});
