/** What the operations, and so the API, take and give. A browser loads this file, so it imports schemas and nothing else. */
import { AdapterEntry } from "@crumble/gateway/adapter-entry";
import { Advice } from "@crumble/gateway/advice";
import { BotConfig, OpenAiConfig, Variables } from "@crumble/bots/bot-config";
import { TranscriptionConfig } from "@crumble/bots/transcription/config";
import { Turn } from "@crumble/bots/turn";
import { AdapterConfig, CatchUpHours } from "@crumble/gateway/adapter-config";
import { MAX_INPUT_LENGTH } from "@crumble/gateway/limits";
import {
  ConnectionReport,
  Gap,
  IgnoredMessage,
  ReceiptReport,
  UnreadableRow,
} from "@crumble/gateway/reports";
import { Schema } from "effect";
import { SecretReport } from "../account/reports.ts";
import { AdapterEdits } from "./edit-schemas.ts";
import { HookStatus, ScheduleStatus } from "./trigger-schemas.ts";

export * from "../account/reports.ts";
export * from "./edit-schemas.ts";
export * from "./trigger-schemas.ts";

const optional = Schema.optionalKey;

export const SettingValue = Schema.Union([Schema.String, Schema.Finite, Schema.Boolean]);

/** What the owner should be told besides that it worked. */
export const Saved = Schema.Struct({ notes: Schema.Array(Schema.String) });

export const ConfigFile = Schema.Struct({
  text: Schema.String,
  /** Says what would change, and changes nothing. */
  dryRun: optional(Schema.Boolean),
  /** Applies it even if that undoes later changes. */
  force: optional(Schema.Boolean),
});

export const Applied = Schema.Struct({
  changes: Schema.Array(Schema.Struct({ field: Schema.String, message: Schema.String })),
  ...Saved.fields,
  /** After a dry run, why a real one would be refused. */
  refusal: Schema.NullOr(Schema.String),
});
export type Applied = typeof Applied.Type;

const settingBase = {
  /** In full, as `plugin:token`. */
  key: Schema.String,
  label: Schema.String,
  description: Schema.optional(Schema.String),
  link: Schema.optional(Schema.String),
};

export const SettingView = Schema.Union([
  Schema.Struct({ ...settingBase, type: Schema.Literal("secret"), secret: SecretReport }),
  Schema.Struct({
    ...settingBase,
    type: Schema.Literals(["string", "url", "number", "boolean"]),
    value: SettingValue,
    default: SettingValue,
    minimum: Schema.optional(Schema.Finite),
  }),
]);
export type SettingView = typeof SettingView.Type;

export const PairingState = Schema.Literals(["none", "waiting", "used", "expired"]);

export const AdapterView = Schema.Struct({
  id: Schema.String,
  label: Schema.String,
  threadLabel: Schema.optional(Schema.String),
  /** Which of `settings` is its token. */
  secretKey: Schema.optional(Schema.String),
  /** Which others it cannot connect without. */
  otherSecretKeys: Schema.optional(Schema.Array(Schema.String)),
  settings: Schema.Array(SettingView),
  config: AdapterConfig,
  connection: ConnectionReport,
  pairing: PairingState,
});
export type AdapterView = typeof AdapterView.Type;

export const BotView = Schema.Struct({
  config: BotConfig,
  /** For a bot that calls an endpoint. */
  apiKey: Schema.optional(SecretReport),
  /** For an agent: its stored keys, by the name of the variable. */
  keys: Schema.optional(Schema.Record(Schema.String, SecretReport)),
});
export type BotView = typeof BotView.Type;

export const TranscriptionView = Schema.Struct({ config: TranscriptionConfig, apiKey: SecretReport });
export type TranscriptionView = typeof TranscriptionView.Type;

export const Overview = Schema.Struct({
  version: Schema.String,
  storageFault: Schema.NullOr(Schema.String),
  adapters: Schema.Array(AdapterView),
  bots: Schema.Array(BotView),
  /** The only bot is the built-in `echo`, which the first added bot replaces. */
  onlyDefaultBot: Schema.Boolean,
  /** Null while voice notes are not transcribed. */
  transcription: Schema.NullOr(TranscriptionView),
  pendingCount: Schema.Finite,
  failedCount: Schema.Finite,
});
export type Overview = typeof Overview.Type;

/** Without `apiKey`, the stored key is used or kept, but only if the address is the one it was entered for. */
export const BotDraft = Schema.Struct({
  bot: BotConfig,
  apiKey: optional(Schema.String),
  /** An agent's keys, by the name of the variable. Those that are left out are treated as `apiKey` is. */
  keys: optional(Variables),
});
export type BotDraft = typeof BotDraft.Type;

/** `apiKey` works as in `BotDraft`. */
export const TranscriptionDraft = Schema.Struct({
  ...TranscriptionConfig.fields,
  apiKey: optional(Schema.String),
});
export type TranscriptionDraft = typeof TranscriptionDraft.Type;

/** `botId` names the saved bot whose key may be used, as in `BotDraft`. */
export const Endpoint = Schema.Struct({
  baseUrl: OpenAiConfig.fields.baseUrl,
  botId: optional(Schema.String),
  apiKey: optional(Schema.String),
});
export type Endpoint = typeof Endpoint.Type;

/** A field that is left out stays as it is, one that is given is replaced whole, and null restores its default. */
export const AdapterPatch = Schema.Struct({
  config: optional(
    Schema.Struct({
      ...AdapterEntry.fields,
      defaultBotId: optional(Schema.NullOr(Schema.String)),
      catchUpHours: optional(Schema.NullOr(CatchUpHours)),
    }),
  ),
  /** By full key. A change of address removes the plugin's secrets. */
  settings: optional(Schema.Record(Schema.String, Schema.NullOr(SettingValue))),
  ...AdapterEdits.fields,
});
export type AdapterPatch = typeof AdapterPatch.Type;

export const PairingCode = Schema.Struct({ code: Schema.String, expiresAt: Schema.Finite, ...Saved.fields });
export type PairingCode = typeof PairingCode.Type;

export const Pairing = Schema.Struct({
  state: PairingState,
  ownerId: Schema.String,
  /** While a code waits. Another time than that of the code which you hold means that it was replaced. */
  expiresAt: optional(Schema.Finite),
  /** It expired early, because it was posted where others could read it. */
  wasExposed: optional(Schema.Boolean),
  /** It expired early, because too many wrong codes were sent. */
  hadTooManyGuesses: optional(Schema.Boolean),
});
export type Pairing = typeof Pairing.Type;

/** Both lists are newest first. */
export const Messages = Schema.Struct({
  /** `requestId` is that of its turn in the transcript, if it has one. `cure` is that turn's, if it failed. */
  receipts: Schema.Array(
    Schema.Struct({ ...ReceiptReport.fields, requestId: Schema.String, cure: optional(Advice) }),
  ),
  ignored: Schema.Array(IgnoredMessage),
});
export type Messages = typeof Messages.Type;

export const Queued = Schema.Struct({
  receiptIds: Schema.Array(Schema.Finite),
  /** What will come of them, in a sentence. */
  outlook: Schema.String,
  /** Says which others were not queued, and why. */
  declined: optional(Schema.String),
});
export type Queued = typeof Queued.Type;

/** Oldest first. `before` asks for the page before this one, and is null when there is none. */
export const TranscriptPage = Schema.Struct({
  turns: Schema.Array(Turn),
  before: Schema.NullOr(Schema.Finite),
});
export type TranscriptPage = typeof TranscriptPage.Type;

export const Question = Schema.String.check(
  Schema.isPattern(/\S/, { message: "must not be empty" }),
  Schema.isMaxLength(MAX_INPUT_LENGTH, { message: `must be at most ${MAX_INPUT_LENGTH} characters` }),
);

export const ChatInput = Schema.Struct({
  text: Question,
  /** Any text of the caller's. Posting the same one again gives the same turn. */
  idempotencyKey: optional(Schema.String.check(Schema.isMaxLength(100))),
});
export type ChatInput = typeof ChatInput.Type;

export const Status = Schema.Struct({
  running: Schema.Boolean,
  /** Why the server cannot write, or why the database cannot be read. */
  storageFault: Schema.NullOr(Schema.String),
  connections: Schema.Array(ConnectionReport),
  secrets: Schema.Array(SecretReport),
  /** The counts are null when the database cannot be read. */
  pendingCount: Schema.NullOr(Schema.Finite),
  failedCount: Schema.NullOr(Schema.Finite),
  pending: Schema.Array(ReceiptReport),
  failed: Schema.Array(ReceiptReport),
  schedules: Schema.Array(ScheduleStatus),
  hooks: Schema.Array(HookStatus),
  unreadable: Schema.Array(UnreadableRow),
  gaps: Schema.Array(Schema.Struct({ adapterId: Schema.String, ...Gap.fields })),
  ignored: Schema.Array(IgnoredMessage),
});
export type Status = typeof Status.Type;
