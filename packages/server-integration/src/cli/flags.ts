import { existsSync } from "node:fs";
import { Effect, Layer, Option } from "effect";
import { Argument, type Command, Flag, GlobalFlag } from "effect/cli";
import { commandRuntime, folderRuntime } from "../account/account.ts";
import { defaultDataFolder } from "../account/data-folder.ts";
import { DEFAULT_HOST, DEFAULT_PORT } from "../api/listener.ts";
import { HostError } from "../host-error.ts";

/** Global, so that it counts wherever it stands on the line. */
export const DataDir = GlobalFlag.Setting("data-dir")({
  flag: Flag.String("data-dir").pipe(
    Flag.withMetavar("DIR"),
    Flag.withDescription("Where the configuration, secrets and messages are kept"),
    // An unset shell variable must not put the data into the current folder.
    Flag.filter(
      (path) => path !== "",
      () => "the path of a folder",
    ),
    Flag.withDefault(defaultDataFolder()),
  ),
});

/** The account in the folder that `--data-dir` names. */
export const account = Layer.unwrap(Effect.map(DataDir, commandRuntime));

/** For a command that must work even when the database cannot be opened. */
export const folderOnly = Layer.unwrap(Effect.map(DataDir, folderRuntime));

/**
 * For a command that only reads. Opening a mistyped folder would create it, and its emptiness would pass for the
 * truth. The default folder cannot be mistyped, so a new installation can be asked about.
 */
export const existing = <A, E, R>(opening: Layer.Layer<A, E, R>) =>
  Effect.gen(function* () {
    const path = yield* DataDir;
    if (path === defaultDataFolder() || existsSync(path)) return opening;
    return yield* new HostError({
      message: `${path} does not exist, and was not created. Check --data-dir. To begin in that folder, run "crumble-gateway serve" or "crumble-gateway config apply" with it.`,
    });
  }).pipe(Layer.unwrap);

/** A flag that is off unless it is given. */
export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false));

export const json: Flag.Flag<boolean> = toggle("json", "Print JSON");

export const adapterArgument: Argument.Argument<string> = Argument.String("ADAPTER").pipe(
  Argument.withDescription("Such as discord"),
);

/** Left out, it stands for every bot. */
export const botArgument = (description: string): Argument.Argument<string | undefined> =>
  Argument.String("BOT").pipe(
    Argument.withDescription(`${description}; default: every bot`),
    Argument.optional,
    Argument.map(Option.getOrUndefined),
  );

const port: Flag.Flag<number> = Flag.Int("port").pipe(
  Flag.withMetavar("N"),
  Flag.withDescription("The port to listen on; 0 picks a free one"),
  Flag.filter(
    (value) => value >= 0 && value <= 65_535,
    () => "a port from 0 to 65535",
  ),
  Flag.withDefault(DEFAULT_PORT),
);

const host: Flag.Flag<string> = Flag.String("host").pipe(
  Flag.withMetavar("ADDRESS"),
  Flag.withDescription("The address to listen on"),
  // An unset shell variable must not open the port to the network.
  Flag.filter(
    (address) => address.trim() !== "",
    () => "an address, such as 0.0.0.0",
  ),
  Flag.withDefault(DEFAULT_HOST),
);

const isOrigin = (text: string): boolean => {
  const url = URL.parse(text);
  return url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`;
};

const publicUrl: Flag.Flag<string | undefined> = Flag.String("public-url").pipe(
  Flag.withMetavar("URL"),
  Flag.withDescription("Where a reverse proxy serves the settings page"),
  Flag.filter(isOrigin, () => "an address without a path, such as https://gateway.example.com"),
  Flag.map((text) => new URL(text).origin),
  Flag.optional,
  Flag.map(Option.getOrUndefined),
);

const logFormat: Flag.Flag<"text" | "json"> = Flag.Literals("log-format", ["text", "json"]).pipe(
  Flag.withDescription("json writes each log line as one JSON object"),
  Flag.withDefault("text"),
);

const stopSeconds: Flag.Flag<number> = Flag.Int("stop-seconds").pipe(
  Flag.withMetavar("N"),
  Flag.withDescription("How long SIGTERM waits for agents' running turns"),
  Flag.filter(
    (seconds) => seconds >= 0 && seconds <= 86_400,
    () => "a number of seconds from 0 to 86400",
  ),
  Flag.withDefault(60),
);

export const serverFlags = { port, host, publicUrl, logFormat, stopSeconds };
export type ServerFlags = Command.Command.Config.Infer<typeof serverFlags>;
