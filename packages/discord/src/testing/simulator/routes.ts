/** The simulator's REST routes. */
import type { Sessions } from "./sessions.ts";
import { type Call, refusal, type Reply, type SendBody, type State } from "./state.ts";
import { IDS, type Message, userOf, type World } from "./world.ts";

const DAILY_IDENTIFIES = 1000;
const CONTENT_INTENT_FLAG = 1 << 19;
const USERS: ReadonlySet<string> = new Set([IDS.bot, IDS.owner, IDS.stranger]);

const ok = (body: unknown): Reply => ({ status: 200, body });
const invalid = (field: string): Reply => refusal(400, 50035, "Invalid Form Body", { [field]: {} });

export const makeRoutes = (
  state: State,
  world: World,
  dispatch: Sessions["dispatch"],
  socketUrl: string,
): ((call: Call) => Reply) => {
  const nonces = new Map<string, { readonly message: Message; readonly at: number }>();

  const create = (channelId: string, body: SendBody): Reply => {
    const { content = "", message_reference: reference } = body;
    const nonce = body.nonce?.toString();
    if (content.length > 2000 && Array.from(content).length > 2000) return invalid("content");
    if (nonce !== undefined && nonce.length > 25) return invalid("nonce");
    if (content.trim() === "") return refusal(400, 50006, "Cannot send an empty message");

    const earlier = body.enforce_nonce && nonce !== undefined ? nonces.get(nonce) : undefined;
    if (earlier && Date.now() - earlier.at < state.nonceMemoryMs) {
      const { id, channel_id } = earlier.message;
      const exists = world.messagesIn(channel_id).has(id);
      return exists ? ok({ ...earlier.message, nonce }) : refusal(404, 10008, "Unknown Message");
    }

    const replyTo = reference && world.messagesIn(channelId).get(reference.message_id)?.id;
    if (reference && !replyTo && reference.fail_if_not_exists !== false) return invalid("message_reference");
    const message = world.post({ channelId, authorId: IDS.bot, text: content.trim(), replyTo });
    if (nonce !== undefined) nonces.set(nonce, { message, at: Date.now() });
    const sent = { id: message.id, channelId, text: message.content, replyTo, body };
    state.sent.push(sent);
    dispatch("MESSAGE_CREATE", { ...world.asEvent(message), nonce });
    state.onSent?.(sent);
    return ok({ ...message, nonce });
  };

  const mayRead = (channelId: string): boolean =>
    state.historyPermission || world.channels.get(channelId)?.guild_id === undefined;

  const single = (channelId: string, id: string): Reply => {
    if (!mayRead(channelId)) return refusal(403, 50001, "Missing Access");
    const message = world.messagesIn(channelId).get(id);
    return message ? ok(message) : refusal(404, 10008, "Unknown Message");
  };

  const history = (channelId: string, query: URLSearchParams): Reply => {
    const limit = Number(query.get("limit") ?? 50);
    if (!(limit >= 1 && limit <= 100)) return invalid("limit");
    if (!mayRead(channelId)) return ok([]);
    const [after, before] = [query.get("after"), query.get("before")];
    const messages = [...world.messagesIn(channelId).values()];
    const page =
      after === null
        ? messages.filter(({ id }) => before === null || BigInt(id) < BigInt(before)).slice(-limit)
        : messages.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, limit);
    return ok(page.toReversed());
  };

  return ({ method, path, query, body }) => {
    const channelId = /^\/channels\/(\d+)/.exec(path)?.[1] ?? "";
    if (channelId && !world.channels.has(channelId)) return refusal(404, 10003, "Unknown Channel");
    const lastId = path.slice(path.lastIndexOf("/") + 1);
    switch (`${method} ${path.replace(/\d+/g, ":id")}`) {
      case "POST /channels/:id/messages":
        return create(channelId, body);
      case "GET /channels/:id/messages":
        return history(channelId, query);
      case "GET /channels/:id/messages/:id":
        return single(channelId, lastId);
      case "GET /guilds/:id/channels":
        return ok(world.guild().channels);
      case "GET /guilds/:id/members/:id":
        return ok({ user: userOf(lastId), roles: lastId === IDS.bot ? [IDS.botRole] : [] });
      case "GET /guilds/:id/roles":
        return ok(world.guild().roles);
      case "GET /guilds/:id/threads/active":
        return ok({ threads: world.guild().threads, members: [] });
      case "GET /channels/:id":
        return ok(world.channels.get(channelId));
      case "POST /users/@me/channels":
        return ok(world.directChannel(String(body.recipient_id)));
      case "GET /users/@me":
        return ok(userOf(IDS.bot));
      case "GET /users/@me/guilds":
        return ok(state.invited ? [{ id: IDS.guild, name: world.guild().name }] : []);
      case "GET /users/:id":
        return USERS.has(lastId) ? ok(userOf(lastId)) : refusal(404, 10013, "Unknown User");
      case "GET /applications/@me":
        return ok({
          id: IDS.bot,
          flags: state.contentIntent ? CONTENT_INTENT_FLAG : 0,
          interactions_endpoint_url: state.interactionsUrl,
        });
      case "GET /gateway/bot":
        return ok({
          url: socketUrl,
          shards: 1,
          session_start_limit: {
            total: DAILY_IDENTIFIES,
            remaining: Math.max(0, DAILY_IDENTIFIES - state.counts.identifies),
            reset_after: Math.max(0, state.budgetResetsAt - Date.now()),
            max_concurrency: 1,
          },
        });
      default:
        return refusal(404, 0, "404: Not Found");
    }
  };
};
