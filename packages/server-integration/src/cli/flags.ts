import { Effect, Layer } from "effect";
import { Flag, GlobalFlag } from "effect/cli";
import { commandRuntime } from "../account-runtime.ts";
import { defaultDataFolder } from "../data-folder.ts";
import { DEFAULT_PORT } from "../http-server.ts";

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

export const port: Flag.Flag<number> = Flag.Int("port").pipe(
  Flag.withMetavar("N"),
  Flag.withDescription("The port on 127.0.0.1; 0 picks a free one"),
  Flag.filter(
    (value) => value >= 0 && value <= 65_535,
    () => "a port from 0 to 65535",
  ),
  Flag.withDefault(DEFAULT_PORT),
);
