import type { AdapterConfig } from "../adapter-config.ts";
import { whyNotAllowed } from "../authorization.ts";
import { type BaseReceipt, Stopped } from "../store/receipt.ts";

/** Why the receipt has to end now, if it has to. */
export const reasonToEnd = (
  config: AdapterConfig,
  receipt: BaseReceipt,
  now: number,
): Stopped | undefined => {
  const refused = whyNotAllowed(config, receipt.ownerId, receipt.chat);
  if (refused) return new Stopped({ state: "refused", reason: `permission was withdrawn: ${refused}` });
  if (now < receipt.expiresAt) return undefined;
  return new Stopped({ state: "failed", reason: "it was not delivered within 24 hours" });
};
