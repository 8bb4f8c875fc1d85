/** The whole web side, as one request listener. */
import type { RequestListener } from "node:http";
import type { Bots } from "@crumble/gateway/bots";
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer";
import { ByteSize, Cause, Effect, Layer, type Scope } from "effect";
import { HttpIncomingMessage, HttpRouter, HttpServerError, HttpServerRequest } from "effect/http";
import type { Account } from "../account-runtime.ts";
import { bodyLimit } from "../http-guard.ts";
import { apiRoutes } from "./handlers.ts";
import { pageRoutes } from "./page.ts";

/** Room for the longest bot ID in any script, percent-encoded. */
const MAX_PARAM_LENGTH = 1000;

const routes = Layer.merge(apiRoutes, pageRoutes).pipe(Layer.provide(NodeHttpServer.layerHttpServices));

/** A request that is bad, or abandoned, is the caller's affair. */
const logDefect = (cause: Cause.Cause<unknown>): Effect.Effect<void> =>
  Cause.hasInterrupts(cause) || HttpServerError.isHttpServerError(Cause.squash(cause))
    ? Effect.void
    : Effect.logError("A request failed.", cause);

export const make: Effect.Effect<RequestListener, never, Account | Bots | Scope.Scope> = Effect.gen(
  function* () {
    const router = yield* HttpRouter.toHttpEffect(routes).pipe(
      Effect.provideService(HttpRouter.RouterConfig, { maxParamLength: MAX_PARAM_LENGTH }),
    );
    // The port has refused a body that states too great a length. This stops one that states none.
    const app = HttpServerRequest.HttpServerRequest.use(({ url }) =>
      Effect.provideService(router, HttpIncomingMessage.MaxBodySize, ByteSize.bytes(bodyLimit(url))),
    );
    return yield* NodeHttpServer.makeHandler(Effect.tapCause(app, logDefect), { scope: yield* Effect.scope });
  },
).pipe(Effect.withTracerEnabled(false));
