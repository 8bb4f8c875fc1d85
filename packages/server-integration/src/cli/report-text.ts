/** Reports, for people. */
import type { Turn } from "@crumble/bots/bot-store";
import type { ConnectionReport, IgnoredMessage, ReceiptReport } from "@crumble/gateway/reports";
import { DateTime } from "effect";
import type { Status } from "../operations/status.ts";

const timeText = (millis: number): string =>
  DateTime.formatIso(DateTime.makeUnsafe(millis)).replace(/\.\d+Z$/, "Z");

type Field = string | false | null | undefined;

const row = (...fields: ReadonlyArray<Field>): string => `  ${fields.filter(Boolean).join("  ")}`;

const nextTry = (retryAt: number | undefined): Field => (retryAt ? `next try ${timeText(retryAt)}` : false);

const connectionRow = ({ label, status, error, retryAt }: ConnectionReport): string =>
  row(`${label}: ${status}`, error, nextTry(retryAt));

const receiptRow = (receipt: ReceiptReport): string =>
  row(
    `#${receipt.id}`,
    timeText(receipt.createdAt),
    `${receipt.adapterId} channel ${receipt.channelId}`,
    receipt.state === "received" && `waiting for ${receipt.botId}`,
    receipt.partCount > 0 && `${receipt.sentParts} of ${receipt.partCount} parts sent`,
    receipt.reason,
    receipt.finishedAt === null && nextTry(receipt.retryAt),
  );

const ignoredRow = (message: IgnoredMessage): string =>
  row(
    timeText(message.at),
    `${message.adapterId} channel ${message.channelId}`,
    `from ${message.senderId}`,
    message.reason,
  );

export const statusText = (status: Status): string =>
  [
    `Server: ${status.running ? "running" : "not running"}`,
    "Connections:",
    ...status.connections.map(connectionRow),
    "Secrets:",
    ...status.secrets.map(({ key, state, error }) => row(`${key}: ${state}`, error)),
    `Pending: ${status.pendingCount}`,
    ...status.pending.map(receiptRow),
    `Failed: ${status.failedCount}`,
    ...status.failed.map(receiptRow),
    ...(status.running ? [`Recently ignored: ${status.ignored.length}`] : []),
    ...status.ignored.map(ignoredRow),
  ].join("\n");

const outcomeText = ({ answer, state, advice }: Turn): string =>
  answer ?? `(${state === "open" ? "no answer yet" : state}${advice ? `: ${advice}` : ""})`;

/** Further lines are indented, so that no text can pass for a turn of its own. */
const speech = (speaker: string, text: string): string => `  ${speaker}: ${text.replaceAll("\n", "\n    ")}`;

export const transcriptText = (turns: ReadonlyArray<Turn>): string =>
  turns
    .map((turn) =>
      [
        `${timeText(turn.askedAt)}  ${turn.adapterId} channel ${turn.channelId}`,
        speech("you", turn.question),
        speech(turn.botId, outcomeText(turn)),
      ].join("\n"),
    )
    .join("\n\n");
