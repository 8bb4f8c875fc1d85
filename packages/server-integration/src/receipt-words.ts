/** How a receipt is named, on the settings page and in `status`. */
import type { ReceiptReport } from "@crumble/gateway/reports";

/** A control receipt's `reason` names its command, unless an error has taken that place. */
const commandOf = ({ kind, state, reason, failures, retryAt }: ReceiptReport): string | null =>
  kind === "control" && (state === "delivered" || (state === "delivering" && failures + retryAt === 0))
    ? reason
    : null;

export const controlTitle = (receipt: ReceiptReport): string =>
  `response to ${commandOf(receipt) ?? "a command"}`;

/** What went wrong, if anything did. */
export const troubleOf = (receipt: ReceiptReport): string | null =>
  commandOf(receipt) ? null : receipt.reason;
