/** The command line. Each command reads its input, calls one operation and prints the result. */
import { createReadStream } from "node:fs";
import { Database } from "@crumble/gateway/store/database";
import { Store } from "@crumble/gateway/store/store";
import { Effect, Redacted } from "effect";
import { Argument, Command, Flag, Prompt } from "effect/cli";
import { storage } from "../account/account.ts";
import { MAX_SECRET_LENGTH } from "../account/settings-store.ts";
import { builtinSettings } from "../builtin-plugins.ts";
import { parseConfig } from "../config/parse-config.ts";
import { formatYaml, MAX_CONFIG_BYTES } from "../config/yaml-text.ts";
import { HostError } from "../host-error.ts";
import { applyConfig, exportConfig } from "../operations/config.ts";
import { checkSecretKey, setSecret, unsetSecret } from "../operations/secrets.ts";
import { readStored, statusFrom } from "../operations/status.ts";
import { readTranscript } from "../operations/transcript.ts";
import { open, token } from "./access-commands.ts";
import { account, botArgument, DataDir, existing, folderOnly, json, serverFlags, toggle } from "./flags.ts";
import { forget } from "./forget-command.ts";
import { print, readText, tell } from "./io.ts";
import { again, backup, reconnect, retry } from "./recovery-commands.ts";
import { statusText, transcriptText } from "./report-text.ts";
import { send } from "./send-command.ts";
import { serve, serveWithTerminal } from "./serve.ts";
import { service } from "./service-command.ts";
import { doctor, pair } from "./set-up-commands.ts";
import { ask, hook, schedule } from "./trigger-commands.ts";

const configApply = Command.make(
  "apply",
  {
    file: Argument.String("FILE").pipe(Argument.withDescription("A YAML or JSON file")),
    dryRun: toggle("dry-run", "Say what would change, and change nothing"),
    force: toggle("force", "Apply it even if that undoes later changes"),
  },
  Effect.fnUntraced(function* ({ file, ...options }) {
    const source = yield* readText(file, () => createReadStream(file), MAX_CONFIG_BYTES);
    const { changes, notes, refusal } = yield* applyConfig(yield* parseConfig(source), options);
    const lines = changes.map(({ field, message }) => `${field}: ${message}`);
    yield* lines.length > 0 ? print(lines.join("\n")) : tell("The file matches the stored configuration.");
    if (refusal) return yield* new HostError({ message: [...notes, refusal].join("\n") });
    const verdict = options.dryRun
      ? "This was a dry run, and nothing has changed. The file would be accepted."
      : "The configuration is applied.";
    yield* tell(verdict, ...notes);
  }),
).pipe(Command.provide(account), Command.withDescription("Replace the configuration, all or nothing"));

const configExport = Command.make("export", {}, () =>
  exportConfig.pipe(
    Effect.flatMap(formatYaml),
    Effect.flatMap((yaml) => print(yaml.replace(/\n$/, ""))),
  ),
).pipe(
  Command.provide(existing(account)),
  Command.withDescription("Print the configuration, without secrets"),
);

const key = Argument.String("KEY").pipe(
  Argument.withDescription("Such as discord:token, bots.ID:apiKey or bots.ID:env.NAME"),
);

const secretSet = Command.make(
  "set",
  { key },
  Effect.fnUntraced(function* (input) {
    yield* checkSecretKey(input.key);
    const { description, link } = builtinSettings.get(input.key) ?? {};
    if (process.stdin.isTTY && description) yield* tell(description, ...(link ? [link] : []));
    const value = process.stdin.isTTY
      ? yield* Prompt.Hidden({ message: `Paste ${input.key} (it is not shown)` })
      : Redacted.make(yield* readText("standard input", () => process.stdin, 2 * MAX_SECRET_LENGTH));
    yield* tell(`The secret ${input.key} is stored.`, ...(yield* setSecret(input.key, value)));
  }),
).pipe(Command.provide(account), Command.withDescription("Store a secret, read from standard input"));

const secretUnset = Command.make("unset", { key }, (input) =>
  Effect.flatMap(unsetSecret(input.key), (notes) =>
    tell(`The secret ${input.key} is no longer stored.`, ...notes),
  ),
).pipe(Command.provide(account), Command.withDescription("Remove a secret"));

const showStatus = Command.make(
  "status",
  { json },
  Effect.fnUntraced(function* (input) {
    const report = yield* statusFrom(Effect.provide(readStored, storage));
    yield* print(input.json ? JSON.stringify(report, null, 2) : statusText(report));
    if (report.pendingCount === null) {
      return yield* new HostError({ message: `The status is incomplete. ${report.storageFault}` });
    }
  }),
).pipe(
  Command.provide(existing(folderOnly)),
  Command.withDescription("Show connections, pending and failed messages, and why any were ignored"),
);

const transcript = Command.make(
  "transcript",
  {
    botId: botArgument("A bot's ID"),
    limit: Flag.Int("limit").pipe(
      Flag.withMetavar("N"),
      Flag.withDescription("How many of each bot's latest turns"),
      Flag.filter(
        (count) => count > 0,
        () => "a number above 0",
      ),
      Flag.withDefault(50),
    ),
  },
  ({ botId, limit }) =>
    Effect.flatMap(
      Effect.all([readTranscript(botId, { limit }), Store.use((store) => store.hooks)]),
      ([turns, hooks]) =>
        turns.length === 0 ? tell("Nothing has been said yet.") : print(transcriptText(turns, hooks)),
    ).pipe(
      Effect.andThen(Database.use((database) => database.unreadable)),
      Effect.flatMap(Effect.forEach(({ message }) => tell(message))),
    ),
).pipe(Command.provide(existing(account)), Command.withDescription("Print what was asked and answered"));

export const crumbleGateway = Command.make("crumble-gateway", serverFlags, (input) =>
  Effect.flatMap(DataDir, (dataFolder) => serveWithTerminal({ ...input, dataFolder })),
).pipe(
  Command.withDescription("Serve, and chat with your bots in this terminal"),
  Command.withSubcommands([
    Command.make("serve", serverFlags, (input) =>
      Effect.flatMap(DataDir, (dataFolder) => serve({ ...input, dataFolder })),
    ).pipe(Command.withDescription("Serve without the terminal")),
    Command.make("config").pipe(
      Command.withDescription("Apply or export the configuration"),
      Command.withSubcommands([configApply, configExport]),
    ),
    Command.make("secret").pipe(
      Command.withDescription("Set or remove a token or an API key"),
      Command.withSubcommands([secretSet, secretUnset]),
    ),
    service,
    open,
    pair,
    doctor,
    showStatus,
    transcript,
    forget,
    send,
    ask,
    schedule,
    hook,
    retry,
    again,
    reconnect,
    backup,
    token,
  ]),
  Command.withGlobalFlags([DataDir]),
);
