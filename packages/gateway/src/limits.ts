/** Every size and time limit of the gateway. Times are in milliseconds. */
const SECOND = 1000;
const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const MEBIBYTE = 2 ** 20;

export const MAX_INPUT_LENGTH = 32_000;
export const MAX_ANSWER_LENGTH = 1_000_000;
/** Unfinished receipts of one adapter. */
export const MAX_PENDING = 10_000;
/** Beyond `MAX_PENDING`, room for notices that say so. */
export const MAX_OVERLOAD_NOTICES = 100;
/** Messages that one alert names. It counts the rest. */
export const MAX_LOSSES_NAMED = 200;
/** Alerts about one message that may fail, after which only the status has it. */
export const MAX_ALERTS_PER_LOSS = 5;
export const MAX_PARTS_WITHOUT_FILE = 8;
/** Of one message, after its pieces have been joined. */
export const MAX_FILES = 100;
/** A larger file is not kept in the database, so only a bot that reads from disk can get it. */
export const MAX_STORED_FILE_BYTES = 20 * MEBIBYTE;
/** The same for all the files of a message. */
export const MAX_STORED_MESSAGE_BYTES = 50 * MEBIBYTE;
export const MAX_IMAGE_BYTES = 10 * MEBIBYTE;
/** What a prompt may hold of each kind, in bytes: of one file, and of all in a message. */
export const PROMPT_LIMITS = {
  text: { each: MEBIBYTE, all: 10 * MEBIBYTE },
  image: { each: MAX_IMAGE_BYTES, all: MAX_STORED_MESSAGE_BYTES },
};
/** The same for a bot that can read the rest from disk, which spares its context. */
export const AGENT_PROMPT_LIMITS: typeof PROMPT_LIMITS = {
  text: { each: MEBIBYTE / 16, all: MEBIBYTE / 8 },
  image: { each: 3 * MEBIBYTE, all: 15 * MEBIBYTE },
};
/** What a bot may send to the chat in one turn. */
export const MAX_SENT_FILES = 50;
export const MAX_SENT_BYTES = 200 * MEBIBYTE;
/** Bytes a second. An upload gets this much time on top of `SEND_DEADLINE`. */
export const SLOWEST_UPLOAD = 25_000;
export const PDF_DEADLINE = 30 * SECOND;
export const MAX_PDF_MEMORY = 256 * MEBIBYTE;
export const TYPING_AFTER = 500;
export const PREVIEW_AFTER = 2 * SECOND;
export const PREVIEW_INTERVAL = SECOND;
/** Typing and previews wait while an adapter has made this many requests in the last second, its answers included. */
export const MAX_LIVE_REQUESTS = 10;
/** Messages behind one running turn that show that they wait. */
export const MAX_WAITING_NOTES = 5;
/** Of a question. One more button declines it. */
export const MAX_CHOICE_BUTTONS = 24;
export const APPROVAL_LIFETIME = 30 * MINUTE;
/** Input that reaches an agent later than this is confirmed first. */
export const LATE_INPUT = 10 * MINUTE;
export const MAX_SCHEDULES = 10_000;
export const MAX_HOOKS = 10_000;
/** Runs in a row that may fail before their schedule is paused. */
export const MAX_SCHEDULE_FAILURES = 3;
/** A schedule's run that starts later than this is marked as late. */
export const LATE_RUN = MINUTE;
export const MAX_HOOK_BYTES = MEBIBYTE;
/** Unfinished receipts of one hook. */
export const MAX_PENDING_PER_HOOK = 100;
/** Triggers are refused from this many unfinished receipts on, so that no caller can crowd out the owner's messages. */
export const MAX_PENDING_FOR_TRIGGERS = MAX_PENDING / 2;
export const MAX_KEY_LENGTH = 200;
export const MAX_CRASHES = 10;
export const MAX_FAILURES = 10;
export const RECEIPT_LIFETIME = 24 * HOUR;
/** How long duplicates are recognised and replies find their bot, from the end of a receipt. */
export const RETENTION = 30 * 24 * HOUR;
export const PAIRING_LIFETIME = 10 * MINUTE;
/** Wrong codes after which the right one no longer works. The chance that one of them is right is 1 in 650 million. */
export const MAX_PAIRING_GUESSES = 1000;
export const SEND_DEADLINE = 30 * SECOND;
/** How long a shutdown waits for sends that are under way. */
export const DRAIN_DEADLINE = SECOND;
/** The same on a platform without history, where a send that is cut off has to be repeated. */
export const BLIND_DRAIN_DEADLINE = 10 * SECOND;
/** How long a message for a model waits for the history before it. One for an agent waits until that is read. */
export const HOLD_DEADLINE = 4 * SECOND;
export const CONNECT_DEADLINE = MINUTE;
export const CLOSE_DEADLINE = 3 * SECOND;
/** After this long without a drop, the next reconnect starts from the shortest delay again. */
export const STABLE_CONNECTION = 5 * MINUTE;
/** Events of different channels can overtake each other by about this much. */
export const REORDERING = 10 * SECOND;
