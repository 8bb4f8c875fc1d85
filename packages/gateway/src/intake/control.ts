/** A message that is for the gateway itself. It reaches no bot, and its response waits in no queue. */
import type { Effect } from "effect";
import type { AdapterConfig } from "../adapter-config.ts";
import type { BotInfo } from "../bots.ts";
import type { StoreError } from "../store-error.ts";

export interface Response {
  readonly text: string;
  /** The configuration as the commit left it, when the response is allowed only under that. */
  readonly config?: AdapterConfig;
  /** Brings what is in memory into line with the commit. */
  readonly after?: Effect.Effect<void, StoreError>;
}

export interface Control {
  /** For the owner's reports. */
  readonly name: string;
  /**
   * Runs in the same commit as the message's receipt, and not at all for a replay. It may run twice.
   * Without a response there is no receipt. Unless `inChat`, it came from a button or a menu.
   */
  readonly commit: (
    bots: ReadonlyArray<BotInfo>,
    inChat: boolean,
  ) => Effect.Effect<Response | undefined, StoreError>;
  /** Runs when the commit has failed. */
  readonly unrecorded?: Effect.Effect<void> | undefined;
  /** It changes how other messages are handled, so a restored backup has to apply it too. */
  readonly isLasting?: boolean;
  /** The sender is not to be answered. */
  readonly isSilent?: boolean;
}
