/** Builds one discord.js client and logs it in. A client is never used for a second connection. */
import { Client, GatewayIntentBits } from "discord.js";
import { Effect, Queue, Redacted, type Scope } from "effect";
import { ClientEvent, type ClientOptions, type DiscordClient, type Requester } from "../client.ts";
import { makePacer } from "../pacer.ts";
import { makeFileFetcher } from "./files.ts";
import { makeRest, toRequest } from "./rest.ts";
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
  const request: Requester = (made) =>
    made.lane === "interaction"
      ? // A client of its own heeds no global limit, and keeps no queue under the interaction's token.
        call((signal) => rest.standalone().request(toRequest(made, signal)))
      : pace(
          call((signal) => client.rest.request(toRequest(made, signal))),
          made.lane === "background",
        );
  const ws = yield* makeSocket((event) => void Queue.offerUnsafe(events, event), request);
  const client: Client = yield* Effect.acquireRelease(
    Effect.sync(() => new Client({ intents: INTENTS, shards: [0], rest: rest.options, ws })),
    (built) => Effect.promise(() => built.destroy()),
  );
  const call = rest.attach(client.rest);

  yield* call(() => client.login(Redacted.value(options.token))).pipe(
    Effect.catch((failure) => Queue.offer(events, ClientEvent.Ended({ failure }))),
    Effect.forkScoped,
  );
  return { events, request, fetchFile: makeFileFetcher(rest.agent) };
});
