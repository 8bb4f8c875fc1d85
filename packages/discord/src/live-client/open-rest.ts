/** The SDK's REST client by itself, with no socket. */
import { Effect, Redacted, type Scope } from "effect";
import type { ClientOptions, Requester } from "../client.ts";
import { makePacer } from "../pacer.ts";
import { makeRest, toRequest } from "./rest.ts";

export const openRest = Effect.fnUntraced(function* (
  options: ClientOptions,
): Effect.fn.Return<Requester, never, Scope.Scope> {
  const pace = yield* makePacer(options.requestsPerSecond);
  const rest = yield* makeRest(options.apiUrl);
  const client = rest.standalone();
  const call = rest.attach(client.setToken(Redacted.value(options.token)));
  return (request) => pace(call((signal) => client.request(toRequest(request, signal))));
});
