/** Everything that an adapter throws passes through here, so that no token gets any further. */
import { Cause, Effect, Predicate, Redacted } from "effect";
import { type Credentials, GatewayTransportError } from "../adapter.ts";
import { awaitStall, elapsed } from "./time.ts";

const MAX_MESSAGE_LENGTH = 500;

/** A shorter part of a token would match ordinary words. */
const MIN_PART_LENGTH = 6;

/** One token, or all the secrets of a connection. */
export type Secrets = Redacted.Redacted<string> | Omit<Credentials, "settings">;

/** Also the token as a URL has it, and each part between its dots, since an SDK may print those alone. */
const formsOf = (token: Redacted.Redacted<string>): ReadonlyArray<string> => {
  const secret = Redacted.value(token);
  const parts = secret.split(/[.\s]/).filter((part) => part.length >= MIN_PART_LENGTH);
  return secret === "" ? [] : [secret, encodeURIComponent(secret.toWellFormed()), ...parts];
};

/** The longest goes first, or a secret that holds another would be left half shown. */
export const withoutToken = (text: string, secrets: Secrets): string =>
  ("token" in secrets ? [secrets.token, ...Object.values(secrets.otherSecrets ?? {})] : [secrets])
    .flatMap(formsOf)
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, form) => rest.replaceAll(form, "[token]"), text);

/** A copy with the known fields only: a cause or a stack can hold the token anywhere. */
export const sanitize = (thrown: unknown, secrets: Secrets): GatewayTransportError => {
  const raw = Predicate.isError(thrown) ? thrown.message : String(thrown);
  const message = withoutToken(raw, secrets).slice(0, MAX_MESSAGE_LENGTH);
  if (!(thrown instanceof GatewayTransportError))
    return new GatewayTransportError({ message, permanent: false });
  const { permanent, status, rateLimit, mayHaveArrived } = thrown;
  const retryAfterMs = Number.isFinite(thrown.retryAfterMs)
    ? Math.max(0, Math.ceil(thrown.retryAfterMs ?? 0))
    : undefined;
  return new GatewayTransportError({ message, permanent, status, retryAfterMs, rateLimit, mayHaveArrived });
};

/** Runs a call into an adapter. A defect becomes an error that can be retried. */
const contained = <A, R>(
  call: () => Effect.Effect<A, GatewayTransportError, R>,
  secrets: Secrets,
): Effect.Effect<A, GatewayTransportError, R> =>
  Effect.catchCause(Effect.suspend(call), (cause) => Effect.fail(sanitize(Cause.squash(cause), secrets)));

const timedOut = (millis: number): Effect.Effect<never, GatewayTransportError> =>
  Effect.fail(
    new GatewayTransportError({
      message: `The platform did not respond within ${millis / 1000} seconds. Check the network.`,
      permanent: false,
    }),
  );

/** Runs a call into an adapter under a deadline, and sanitizes whatever goes wrong. */
export const guard = <A, R>(
  call: () => Effect.Effect<A, GatewayTransportError, R>,
  secrets: Secrets,
  deadline: number,
): Effect.Effect<A, GatewayTransportError, R> =>
  Effect.timeoutOrElse(contained(call, secrets), { duration: deadline, orElse: () => timedOut(deadline) });

/** Like `guard`, for a call that may take any time for as long as it reports progress. */
export const guardTransfer = <A>(
  call: (onProgress: () => void) => Effect.Effect<A, GatewayTransportError>,
  secrets: Secrets,
  stallLimit: number,
): Effect.Effect<A, GatewayTransportError> =>
  Effect.clockWith((clock) => {
    let progressAt = elapsed(clock);
    return Effect.raceFirst(
      contained(() => call(() => void (progressAt = elapsed(clock))), secrets),
      Effect.andThen(
        awaitStall(clock, stallLimit, () => progressAt),
        () => timedOut(stallLimit),
      ),
    );
  });
