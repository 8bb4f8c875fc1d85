/** What an adapter can find out about its set-up by asking the platform, with no connection open. */
import { Effect, Schema } from "effect";
import type { ChatAdapter, Credentials, GatewayTransportError } from "./adapter.ts";
import { SEND_DEADLINE } from "./limits.ts";
import { guard, withoutToken } from "./transport-guard.ts";

export const Check = Schema.Struct({
  /** What was checked, such as "Token". */
  name: Schema.String,
  /** A `warning` may be what the owner wants. */
  result: Schema.Literals(["ok", "warning", "failed"]),
  /** What was found, and unless all is well, the cure. */
  detail: Schema.String,
  /** A page where it can be cured. */
  link: Schema.optional(Schema.String),
});
export type Check = typeof Check.Type;

export const Inspection = Schema.Struct({
  checks: Schema.Array(Check),
  /** The application's name on the platform. */
  account: Schema.optional(Schema.String),
  /** Adds the application to a server or group, with the permissions that it needs. */
  inviteUrl: Schema.optional(Schema.String),
  /** Opens a DM with the application. */
  chatUrl: Schema.optional(Schema.String),
  ownerName: Schema.optional(Schema.String),
  /** Channels that could be allowed. `group` is the server that holds one. */
  channels: Schema.Array(
    Schema.Struct({ id: Schema.String, name: Schema.String, group: Schema.optional(Schema.String) }),
  ),
});
export type Inspection = typeof Inspection.Type;

export interface InspectionRequest extends Credentials {
  /** Empty when there is none yet. */
  readonly ownerId: string;
  /** The allowed channels, each to be checked. */
  readonly channelIds: ReadonlyArray<string>;
  /** Others in which the owner has written lately, for a platform that cannot list its channels. */
  readonly seenChannelIds: ReadonlyArray<string>;
  /** Whether a gateway is using the token now. A check that would disturb it has to be left out. */
  readonly isInUse: boolean;
}

const unreachable = (adapter: ChatAdapter, { message, status }: GatewayTransportError): Inspection => ({
  checks: [{ name: status === 401 ? "Token" : adapter.label, result: "failed", detail: message }],
  channels: [],
});

/** Never fails: an error is a failed check. */
export const inspect = (adapter: ChatAdapter, request: InspectionRequest): Effect.Effect<Inspection> =>
  Effect.match(
    guard(
      () => adapter.inspect?.(request) ?? Effect.succeed({ checks: [], channels: [] }),
      request.token,
      SEND_DEADLINE,
    ),
    {
      onFailure: (error) => unreachable(adapter, error),
      onSuccess: (found) => ({
        ...found,
        checks: found.checks.map((check) => ({
          ...check,
          detail: withoutToken(check.detail, request.token),
        })),
      }),
    },
  );
