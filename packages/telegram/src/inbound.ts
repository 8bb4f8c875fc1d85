/** Hands one input to the gateway. */
import type { GatewayHost, GatewayMessage } from "@crumble/gateway/adapter";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, FiberSet, type Scope } from "effect";
import { type Client, within } from "./client.ts";
import { normalize, normalizePress } from "./normalize.ts";
import type { Press, Self } from "./payloads.ts";
import { MAX_RESPONSE_LENGTH } from "./settings.ts";
import type { Input } from "./unconfirmed.ts";

/** A longer response would fade before it had been read, so it gets a box that has to be dismissed. */
const MAX_FADING_LENGTH = 60;
const RESPONSE_SECONDS = 15;

export interface Inbound {
  /**
   * After a crash, an album that was stored is served again, with any piece that came too late for it. This gives
   * those pieces alone, and any other input whole.
   */
  readonly unstored: (input: Input) => Effect.Effect<Input, StoreError>;
  /** Succeeds once Telegram may forget the input. */
  readonly accept: (input: Input) => Effect.Effect<void, StoreError>;
}

export const makeInbound = Effect.fnUntraced(function* (
  host: GatewayHost,
  client: Client,
  self: Self,
): Effect.fn.Return<Inbound, never, Scope.Scope> {
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const onPress = Effect.fnUntraced(function* (press: Press): Effect.fn.Return<void, StoreError> {
    const interaction = normalizePress(press, self);
    const response = interaction && (yield* host.onInteraction(interaction));
    const text = response?.slice(0, MAX_RESPONSE_LENGTH).toWellFormed();
    const show_alert = text !== undefined && text.length > MAX_FADING_LENGTH;
    // It only stops the button's spinner, so the next poll does not wait for it.
    const answer = client.call("answerCallbackQuery", { callback_query_id: press.id, text, show_alert });
    fork(Effect.ignore(within(RESPONSE_SECONDS)(answer)));
  });

  const toMessage = (input: Input): GatewayMessage | undefined =>
    normalize(
      input.flatMap((update) => update.message ?? []),
      self,
    );

  const unstored: Inbound["unstored"] = (input) => {
    const { hasStored } = host;
    if (!hasStored || input.length === 1 || !input[0]?.isBacklog) return Effect.succeed(input);
    const isNew = (piece: Input[number]): Effect.Effect<boolean, StoreError> => {
      const message = toMessage([piece]);
      return message
        ? Effect.map(hasStored({ channelId: message.channelId, messageId: message.id }), (is) => !is)
        : Effect.succeed(true);
    };
    // An album that is stored whole is a replay like any other.
    return Effect.map(Effect.filter(input, isNew), (late) => (late.length > 0 ? late : input));
  };

  const accept: Inbound["accept"] = (input) => {
    const [first] = input;
    if (first?.callback_query) return onPress(first.callback_query);
    const message = toMessage(input);
    return message ? host.onMessage({ ...message, isBacklog: first?.isBacklog }) : Effect.void;
  };

  return { unstored, accept };
});
