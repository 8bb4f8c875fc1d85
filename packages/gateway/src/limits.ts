/** Every size and time limit of the gateway. Times are in milliseconds. */
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

export const MAX_INPUT_LENGTH = 32_000;
export const MAX_FAILURES = 10;
export const RECEIPT_LIFETIME = 24 * HOUR;
/** How long duplicates are recognised and replies find their bot, from the end of a receipt. */
export const RETENTION = 30 * 24 * HOUR;
export const SEND_DEADLINE = 30 * SECOND;
export const CONNECT_DEADLINE = MINUTE;
export const CLOSE_DEADLINE = 3 * SECOND;
/** A connection that has been up this long starts its backoff afresh. */
export const STABLE_CONNECTION = 5 * MINUTE;
