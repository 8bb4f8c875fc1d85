/** Reads dispatches: hands messages to the gateway, and remembers the little that is needed to read them. */
import type { GatewayHost } from "@crumble/gateway/adapter";
import { Effect, Schedule, Scope } from "effect";
import { DiscordClient, type Failure } from "./client.ts";
import { explain } from "./errors.ts";
import { isFromPerson, isInThread, normalize } from "./normalize.ts";
import { decoder, GuildNews, Identified, Message, Ready, Thread } from "./payloads.ts";

const decodeMessage = decoder(Message, "message");
const decodeReady = decoder(Ready, "greeting");
const decodeNews = decoder(GuildNews, "server");
const decodeThread = decoder(Thread, "thread");
const decodeGoneThread = decoder(Identified, "thread");

const lookupDelays = Schedule.min([Schedule.exponential("1 second"), Schedule.spaced("1 minute")]);
const LOOKUP_DEADLINE = "30 seconds";

export type OnDispatch = (type: string, data: unknown) => Effect.Effect<void, Failure>;

export const makeInbound = Effect.fnUntraced(function* (
  host: GatewayHost,
): Effect.fn.Return<OnDispatch, never, DiscordClient | Scope.Scope> {
  const client = yield* DiscordClient;
  const start = Effect.forkIn(yield* Scope.Scope, { startImmediately: true });
  const self = { userId: "", roleIds: new Set<string>() };
  const parents = new Map<string, string>();
  /** The messages of each thread whose parent is being looked up. Other channels do not wait for it. */
  const held = new Map<string, Array<Message>>();

  // The gateway deals with a message that it could not store.
  const deliver = (message: Message): Effect.Effect<unknown> =>
    start(Effect.ignore(host.onMessage(normalize(message, self, parents.get(message.channel_id)))));

  const noteThread = ({ id, parent_id, thread_metadata }: Thread): void => {
    if (thread_metadata?.archived) parents.delete(id);
    else parents.set(id, parent_id);
  };

  const noteNews = ({ role, roles = role ? [role] : [], threads = [] }: GuildNews): void => {
    for (const { id, tags } of roles) if (tags?.bot_id === self.userId) self.roleIds.add(id);
    threads.forEach(noteThread);
  };

  /** Without its parent a thread would count as not allowed, so this keeps trying for as long as it may help. */
  const lookUpParent = (threadId: string): Effect.Effect<void> =>
    client.request({ method: "GET", path: `/channels/${threadId}` }).pipe(
      Effect.flatMap(decodeThread),
      Effect.mapError((failure) => explain(failure, host.token)),
      Effect.map((thread) => void parents.set(threadId, thread.parent_id)),
      Effect.catchIf(
        (error) => error.permanent,
        (error) => host.onStatus("error", error),
      ),
      Effect.timeout(LOOKUP_DEADLINE),
      Effect.retry(lookupDelays),
      Effect.orDie,
    );

  const release = Effect.fnUntraced(function* (threadId: string, messages: Array<Message>) {
    yield* lookUpParent(threadId);
    for (const message of messages) yield* deliver(message);
    held.delete(threadId);
  });

  const receive = (message: Message): Effect.Effect<unknown> => {
    if (!isFromPerson(message)) return Effect.void;
    const waiting = held.get(message.channel_id);
    if (waiting) return Effect.succeed(waiting.push(message));
    if (!isInThread(message) || parents.has(message.channel_id)) return deliver(message);
    const messages = [message];
    held.set(message.channel_id, messages);
    return start(release(message.channel_id, messages));
  };

  return (type, data) => {
    switch (type) {
      case "MESSAGE_CREATE":
        return Effect.flatMap(decodeMessage(data), receive);
      case "READY":
        return Effect.map(decodeReady(data), ({ user }) => void (self.userId = user.id));
      case "GUILD_CREATE":
      case "GUILD_ROLE_CREATE":
      case "GUILD_ROLE_UPDATE":
      case "THREAD_LIST_SYNC":
        return Effect.map(decodeNews(data), noteNews);
      case "THREAD_CREATE":
      case "THREAD_UPDATE":
        return Effect.map(decodeThread(data), noteThread);
      case "THREAD_DELETE":
        return Effect.map(decodeGoneThread(data), ({ id }) => void parents.delete(id));
      default:
        return Effect.void;
    }
  };
});
