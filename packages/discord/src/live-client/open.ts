/** Builds one discord.js client and logs it in. A client is never used for a second connection. */
import { Client, GatewayIntentBits, type RequestMethod } from "discord.js";
import { Effect, Queue, Redacted, type Scope } from "effect";
import { ClientEvent, type ClientOptions, type DiscordClient } from "../client.ts";
import { makePacer } from "../pacer.ts";
import { makeRest } from "./rest.ts";
import { makeSocket } from "./socket.ts";

const INTENTS = [
  GatewayIntentBits.Guilds,
  GatewayIntentBits.GuildMessages,
  GatewayIntentBits.DirectMessages,
  GatewayIntentBits.MessageContent,
];

export const open = Effect.fnUntraced(function* (
  options: ClientOptions,
): Effect.fn.Return<DiscordClient["Service"], never, Scope.Scope> {
  const events = yield* Queue.unbounded<ClientEvent>();
  const pace = yield* makePacer(options.requestsPerSecond);
  const rest = yield* makeRest(options.apiUrl);
  const socket = yield* makeSocket((event) => void Queue.offerUnsafe(events, event));
  const client = yield* Effect.acquireRelease(
    Effect.sync(() => new Client({ intents: INTENTS, shards: [0], rest: rest.options, ws: socket.options })),
    (built) => Effect.promise(() => built.destroy()),
  );
  const call = rest.attach(client.rest);

  const login = call(() => {
    const loggedIn = client.login(Redacted.value(options.token));
    socket.takeOver();
    return loggedIn;
  });
  yield* pace(login).pipe(
    Effect.catch((failure) => Queue.offer(events, ClientEvent.Ended({ failure }))),
    Effect.forkScoped,
  );

  return {
    events,
    request: ({ method, path, query, body }) =>
      pace(
        call((signal) =>
          client.rest.request({
            method: method as RequestMethod,
            fullRoute: path,
            ...(query && { query }),
            body,
            signal,
          }),
        ),
      ),
  };
});
