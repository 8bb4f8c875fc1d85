/** Recognises pairing codes among incoming messages. Codes are held in memory, so a guess costs no query. */
import { Clock, Effect } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter, type GatewayMessage } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { MAX_PAIRING_GUESSES } from "../limits.ts";
import { digestOf } from "./pairing.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { PairingCode } from "../store/pairing.ts";
import type { Control } from "./control.ts";

export interface PairingDesk {
  readonly reload: Effect.Effect<void, StoreError>;
  /** Sees the messages of strangers too. */
  readonly recognise: (message: GatewayMessage) => Control | undefined;
}

const PAIRED = "Paired. You are now the owner here, and what you write goes to your bots.";
const SPENT = "That pairing code is no longer valid. You are the owner already, so you need none.";
const EXPOSED =
  "A pairing code only works in a direct message. Others could see this one, so it is cancelled.";

/** `reloadGateway` makes a changed owner count. */
export const make = Effect.fnUntraced(function* (
  access: Access,
  reloadGateway: Effect.Effect<void, StoreError>,
): Effect.fn.Return<PairingDesk, never, ChatAdapter | Store> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  let codes: ReadonlyArray<PairingCode> = [];
  let guesses = 0;

  const pair = ({ senderId }: GatewayMessage, digest: string): Control => ({
    name: "pairing",
    commit: Effect.fnUntraced(function* () {
      const isGood = yield* store.usePairingCode(adapter.id, digest, clock.currentTimeMillisUnsafe());
      if (!isGood) return undefined;
      const config = yield* store.changeConfig(adapter.id, { ownerId: senderId, allowDirectMessages: true });
      return { text: PAIRED, config, after: reloadGateway };
    }),
  });

  const cancel: Control["commit"] = () =>
    Effect.as(store.expirePairingCodes(adapter.id), {
      text: EXPOSED,
      after: reloadGateway,
    });

  return {
    reload: Effect.map(store.pairingCodes(adapter.id), (stored) => {
      if (stored[0]?.digest !== codes[0]?.digest) guesses = 0;
      codes = stored;
    }),
    recognise: (message) => {
      const digest = codes.length > 0 ? digestOf(message.routingText ?? message.text) : undefined;
      if (digest === undefined) return undefined;
      const code = codes.find((known) => known.digest === digest);
      if (!code) return void (message.isDirectMessage && guesses++);
      const isGood = code.expiresAt > clock.currentTimeMillisUnsafe() && guesses < MAX_PAIRING_GUESSES;
      if (isGood && message.isDirectMessage) return pair(message, digest);
      const isHeard = !whyNotAllowed(access.config, message.senderId, message);
      // Whoever wrote it there, others may have read it.
      if (isGood) return { name: "pairing", commit: cancel, isSilent: !isHeard };
      return isHeard ? { name: "pairing", commit: () => Effect.succeed({ text: SPENT }) } : undefined;
    },
  };
});
