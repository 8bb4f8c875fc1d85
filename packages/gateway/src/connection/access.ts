/** One adapter's configuration as it stands now, and whether a receipt may go on under it. */
import { Effect, Latch } from "effect";
import type { Place } from "../abilities.ts";
import { type AdapterConfig, DEFAULT_CATCH_UP_HOURS, defaultAdapterConfig } from "../adapter-config.ts";
import { whyNotAllowed } from "../authorization.ts";
import { openedAt, placeKey } from "../store/open-since.ts";
import { HOUR } from "../limits.ts";
import { type Receipt, Stopped } from "../store/receipt.ts";

export class Access {
  openSince: ReadonlyMap<string, number> = new Map();
  #config: AdapterConfig = defaultAdapterConfig;
  readonly #enabled = Latch.makeUnsafe();

  get config(): AdapterConfig {
    return this.#config;
  }

  set config(config: AdapterConfig) {
    this.#config = config;
    if (config.enabled) this.#enabled.openUnsafe();
    else this.#enabled.closeUnsafe();
  }

  get catchUpHours(): number {
    return this.#config.catchUpHours ?? DEFAULT_CATCH_UP_HOURS;
  }

  openedAt(place: Place): number {
    return openedAt(this.openSince, { ...place, channelId: placeKey(place) });
  }

  /** The oldest time from which a missed message may be taken up. Infinity for a place that is closed. */
  earliest(place: Pick<Place, "channelId" | "parentChannelId">, now: number): number {
    return Math.max(openedAt(this.openSince, place), now - this.catchUpHours * HOUR);
  }

  /** Why the receipt has to end now, if it has to. */
  objection(receipt: Receipt, now: number): Stopped | undefined {
    const refused = whyNotAllowed(this.#config, receipt.ownerId, receipt);
    if (refused) return new Stopped({ state: "refused", reason: `permission was withdrawn: ${refused}` });
    if (now < receipt.expiresAt) return undefined;
    return new Stopped({ state: "failed", reason: "it was not delivered within 24 hours" });
  }

  /** Comes before every step that acts on a receipt. Waits while the adapter is disabled. */
  permit(receipt: Receipt): Effect.Effect<void, Stopped> {
    return Effect.clockWith((clock) => {
      const objection = this.objection(receipt, clock.currentTimeMillisUnsafe());
      if (objection) return Effect.fail(objection);
      return this.#config.enabled ? Effect.void : Effect.andThen(this.#enabled.await, this.permit(receipt));
    });
  }
}
