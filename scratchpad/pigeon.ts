import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { type CrumblePlugin, fromPromises, GatewayTransportError } from "crumble-gateway";
import { Schema } from "effect";

const { String: Text, Boolean: Flag, Struct } = Schema;
const Post = Struct({ id: Text, room: Text, from: Text, text: Text, re: Text, robot: Flag, parcel: Flag });
const readPost = Schema.decodeSync(Schema.fromJsonString(Post));

const refusal = ({ status, headers }: Response): GatewayTransportError =>
  new GatewayTransportError({
    message: `Pigeon answered ${status}. If this lasts, check pigeon:token and the room's members.`,
    status,
    permanent: status === 403,
    ...(status === 429 && {
      retryAfterMs: Number(headers.get("retry-after")) * 1000,
      rateLimit: { scope: "adapter" },
    }),
  });

const adapter = fromPromises({
  id: "pigeon",
  label: "Pigeon",
  secretKey: "pigeon:token",
  maxMessageLength: 500,
  connect: async ({ token, settings, onMessage, onStatus, onInvalidated }, signal) => {
    const request = async (init: RequestInit): Promise<Response> => {
      const response = await fetch(`${settings["pigeon:url"]}/posts`, { ...init, headers: { token } });
      if (!response.ok) throw refusal(response);
      return response;
    };
    const closing = new AbortController();
    const feed = await request({ signal: AbortSignal.any([signal, closing.signal]) });
    const listen = async (): Promise<never> => {
      for await (const line of createInterface(Readable.from(feed.body ?? []))) {
        const { id, room, from, text, re, robot, parcel } = readPost(line);
        const where = { channelId: room, isDirectMessage: room.startsWith("@"), replyTo: re || undefined };
        if (!robot) void onMessage({ id, senderId: from, text, hasAttachments: parcel, ...where });
      }
      throw new Error("Pigeon ended the feed.");
    };
    listen().catch((error) => closing.signal.aborted || onInvalidated(error));
    onStatus("connected");
    return {
      send: async ({ channelId, text, replyTo, nonce }, signal) => {
        const body = JSON.stringify({ room: channelId, text, re: replyTo, key: nonce });
        return (await request({ method: "POST", body, signal })).text();
      },
      close: () => closing.abort(),
    };
  },
});

export const pigeonPlugin: CrumblePlugin = {
  id: "pigeon",
  chatAdapters: [adapter],
  settings: [
    { key: "token", label: "Token", type: "secret" },
    { key: "url", label: "Server", type: "url", default: "http://127.0.0.1:7070" },
  ],
};
