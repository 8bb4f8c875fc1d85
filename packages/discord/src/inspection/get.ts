/** Reading from Discord's REST API, for an inspection. */
import { Effect, type Schema } from "effect";
import { Failure, type Requester } from "../client.ts";
import { retryWhenLimited } from "../pacer.ts";
import { decoder } from "../payloads.ts";

export type Get = <A>(path: `/${string}`, schema: Schema.Decoder<A>) => Effect.Effect<A, Failure>;

const MAX_WAIT_MS = 5000;

/** Each inspection has a new client, which cannot foresee a limit that the last one used up. So it waits once. */
export const makeGet =
  (request: Requester): Get =>
  (path, schema) =>
    Effect.flatMap(
      retryWhenLimited(request({ method: "GET", path }), 1, MAX_WAIT_MS),
      decoder(schema, "answer"),
    );

/** Gives nothing when Discord itself says that the thing does not exist, or is not the bot's to see. */
export const orAbsent = <A>(found: Effect.Effect<A, Failure>): Effect.Effect<A | undefined, Failure> =>
  Effect.catchIf(
    found,
    (failure) =>
      Failure.$is("Refused")(failure) && !!failure.code && [400, 403, 404].includes(failure.status),
    () => Effect.undefined,
  );
