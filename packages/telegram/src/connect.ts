/** One connection: a poll that keeps running, and the means to answer. */
import type { GatewayConnection, GatewayHost, GatewayTransportError } from "@crumble/gateway/adapter";
import { makePresses } from "@crumble/gateway/support/presses";
import { makeRates, unlimited } from "@crumble/gateway/support/rates";
import { sanitize } from "@crumble/gateway/support/transport-guard";
import { Clock, Effect, Exit, identity, Schedule, Scope } from "effect";
import { Backlog } from "./backlog.ts";
import { type Client, openClient, within } from "./client.ts";
import { explain, isOutage } from "./errors.ts";
import { makeInbound } from "./inbound.ts";
import { fillMenu } from "./menu.ts";
import { makeOutbound } from "./outbound.ts";
import { makeCounted, makePacer } from "./pacer.ts";
import { decodeSelf, type Self } from "./payloads.ts";
import { makePlaceNames } from "./place-names.ts";
import { backoff, GRACE_SECONDS, poll } from "./polling.ts";
import { pacesSends } from "./settings.ts";

/** A network that comes up just after the gateway should not cost the minute that follows a failed connection. */
const firstContact = { while: isOutage, schedule: Schedule.upTo(backoff, { duration: "30 seconds" }) };

const identify = (host: GatewayHost, client: Client): Effect.Effect<Self, GatewayTransportError> =>
  client.call("getMe").pipe(
    within(GRACE_SECONDS),
    Effect.flatMap(decodeSelf),
    Effect.tapError((failure) =>
      isOutage(failure) ? host.onStatus("connecting", explain(failure)) : Effect.void,
    ),
    Effect.retry(firstContact),
    Effect.mapError(explain),
  );

export const connect = Effect.fnUntraced(function* (
  host: GatewayHost,
): Effect.fn.Return<GatewayConnection, GatewayTransportError, Scope.Scope> {
  yield* host.onStatus("connecting");
  const scope = yield* Scope.fork(yield* Scope.Scope);
  const client = yield* Scope.provide(openClient(host), scope);
  const self = yield* identify(host, client);
  const presses = makePresses();
  const names = makePlaceNames(client);
  const inbound = yield* Scope.provide(makeInbound(host, client, self, presses, names), scope);
  const backlog = new Backlog(yield* Clock.Clock);
  yield* poll(host, client, inbound, backlog).pipe(
    // A poll that has died must not leave a connection that looks well.
    Effect.catchDefect((defect) => host.onInvalidated(sanitize(defect, host.token))),
    Effect.forkIn(scope),
  );
  yield* Effect.forkIn(fillMenu(client, host.commands), scope);
  const [rates, counted] = pacesSends(host) ? [yield* makeRates, yield* makeCounted] : [unlimited, identity];
  return {
    ...makeOutbound(client, self, makePacer(rates), counted, presses),
    placeName: (place) => Effect.mapError(names.nameOf(place), explain),
    flushBacklog: backlog.flush,
    close: Scope.close(scope, Exit.void),
  };
});
