/** A server on 127.0.0.1 for the guide's invented protocol, with the hooks that the kit asks for. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pigeonPlugin } from "../scratchpad/pigeon.ts";

const TOKEN = "coo-coo-1234";
const STATUSES = { forbidden: 403, unavailable: 503, "rate limit": 429, "dead token": 401 };

export const pigeonHarness = async () => {
  const feeds = new Set();
  const posts = [];
  const faults = [];
  const publish = (post) => feeds.forEach((feed) => feed.write(`${JSON.stringify(post)}\n`));
  const add = (fields) => {
    const post = {
      id: `p${posts.length}`,
      room: "@owner",
      from: "owner",
      re: "",
      robot: false,
      parcel: false,
      ...fields,
    };
    posts.push(post);
    publish(post);
    return post.id;
  };

  const server = createServer(async (request, response) => {
    if (request.headers.token !== TOKEN) return response.writeHead(401).end(request.headers.token);
    if (request.method === "GET") {
      feeds.add(response.on("close", () => feeds.delete(response)));
      return response.flushHeaders();
    }
    const post = await json(request);
    const fault = faults.pop();
    if (fault === "network") return request.socket.resetAndDestroy();
    if (fault) return response.writeHead(STATUSES[fault], { "retry-after": 30 }).end(TOKEN);
    response.end(posts.find(({ key }) => key === post.key)?.id ?? add({ ...post, from: "app", robot: true }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    adapter: pigeonPlugin.chatAdapters[0],
    token: TOKEN,
    settings: { "pigeon:url": `http://127.0.0.1:${server.address().port}` },
    ownerId: "owner",
    directChannelId: "@owner",
    channelId: "loft",
    say: ({ text, channelId: room = "@owner", replyTo: re = "", from = "owner" }) =>
      add({ text, room, re, from }),
    sayAsAutomation: (text) => add({ text, robot: true }),
    sayWithUnsupported: (text) => add({ text, parcel: true }),
    replay: (id) => publish(posts.find((post) => post.id === id)),
    failNextSend: (fault) => faults.push(fault),
    shown: () =>
      posts
        .filter(({ from }) => from === "app")
        .map(({ id, room, text, re, key }) => ({
          id,
          channelId: room,
          text,
          replyTo: re || undefined,
          nonce: key,
          canPing: false,
        })),
    openConnections: () => feeds.size,
    stop: () => server.close().closeAllConnections(),
  };
};
