/** Hands one input to the gateway. */
import type { GatewayHost } from "@crumble/gateway/adapter";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, FiberSet, type Scope } from "effect";
import { type Client, within } from "./client.ts";
import { normalize, normalizePress } from "./normalize.ts";
import type { Press, Self } from "./payloads.ts";
import type { Input } from "./unconfirmed.ts";

const MAX_RESPONSE_LENGTH = 200;
const RESPONSE_SECONDS = 15;

/** Succeeds once Telegram may forget the input. */
export type Accept = (input: Input) => Effect.Effect<void, StoreError>;

export const makeInbound = Effect.fnUntraced(function* (
  host: GatewayHost,
  client: Client,
  self: Self,
): Effect.fn.Return<Accept, never, Scope.Scope> {
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const onPress = Effect.fnUntraced(function* (press: Press): Effect.fn.Return<void, StoreError> {
    const interaction = normalizePress(press, self);
    const response = interaction && (yield* host.onInteraction(interaction));
    const text = response?.slice(0, MAX_RESPONSE_LENGTH).toWellFormed();
    // It only stops the button's spinner, so the next poll does not wait for it.
    const answer = client.call((api, signal) =>
      api.answerCallbackQuery({ callback_query_id: press.id, text }, signal),
    );
    fork(Effect.ignore(within(RESPONSE_SECONDS)(answer)));
  });

  return (input) => {
    const [first] = input;
    if (first?.callback_query) return onPress(first.callback_query);
    const message = normalize(
      input.flatMap((update) => update.message ?? []),
      self,
    );
    return message ? host.onMessage({ ...message, isBacklog: first?.isBacklog }) : Effect.void;
  };
});
