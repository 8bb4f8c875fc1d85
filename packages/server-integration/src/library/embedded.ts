/** A whole gateway from plain values, for a server that keeps its configuration in code. */
import { TRANSCRIPTION_KEY, TranscriptionConfig } from "@crumble/bots/transcription/config";
import { transcriberAt } from "@crumble/bots/transcription/transcriber";
import type { SettingValue } from "@crumble/gateway/adapter";
import type { Bots } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import { type AdapterEntries, checkAdapters, notInPlugins } from "@crumble/gateway/host-config";
import { type CrumblePlugin, PluginError, PluginSettings, settingsOf } from "@crumble/gateway/plugins";
import { Store } from "@crumble/gateway/store/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Transcription } from "@crumble/gateway/transcription";
import { Effect, Layer, Redacted, Schema } from "effect";
import * as Sqlite from "./sqlite.ts";

export interface EmbeddedOptions {
  /** The path of a SQLite file, or `:memory:`. A second gateway on the same file is refused. */
  readonly database: string;
  readonly plugins: ReadonlyArray<CrumblePlugin>;
  /** By full key, such as `discord:token`. One that is undefined takes its default. */
  readonly settings?: Readonly<Record<string, SettingValue | Redacted.Redacted<string> | undefined>>;
  /**
   * By adapter ID. It replaces what is stored, except that an adapter without `ownerId` keeps its owner, and
   * what pairing turned on for that owner. Leave it out to keep everything.
   */
  readonly adapters?: AdapterEntries;
  /**
   * An OpenAI-compatible endpoint for voice notes. Its key is `transcription:apiKey` in `settings`. For any other
   * way to transcribe, leave this out and provide `Transcription`.
   */
  readonly transcription?: { readonly baseUrl: string; readonly model: string } | undefined;
}

const makeSettings = Effect.fnUntraced(function* ({
  plugins,
  settings = {},
  transcription,
}: EmbeddedOptions): Effect.fn.Return<PluginSettings["Service"], PluginError> {
  const declared = new Map(plugins.flatMap((plugin) => [...settingsOf(plugin)]));
  const secrets = new Map<string, Redacted.Redacted<string>>();
  const values: Record<string, SettingValue> = {};
  for (const [key, given] of Object.entries(settings)) {
    const setting = declared.get(key);
    if (!setting && key !== TRANSCRIPTION_KEY) return yield* notInPlugins("setting", key, declared.keys());
    if (given === undefined) continue;
    if (!setting && !transcription) {
      return yield* new PluginError({
        message: `${key} needs the option transcription: { baseUrl, model }.`,
      });
    }
    const value = Redacted.isRedacted(given) ? Redacted.value(given) : given;
    if (!setting || setting.type === "secret") secrets.set(key, Redacted.make(String(value).trim()));
    else values[key] = value;
  }
  return { secret: (key) => Effect.succeed(secrets.get(key)), values: Effect.succeed(values) };
});

const configure = ({
  plugins,
  adapters,
}: EmbeddedOptions): Effect.Effect<void, PluginError | StoreError, Store> =>
  Effect.flatMap(checkAdapters(plugins, adapters), (save) => Store.use(save));

const makeTranscription = Effect.fnUntraced(function* ({
  transcription,
}: EmbeddedOptions): Effect.fn.Return<Transcription, PluginError | StoreError, PluginSettings> {
  if (!transcription) return yield* Transcription;
  const config = yield* Effect.mapError(
    Schema.decodeEffect(TranscriptionConfig)(transcription, { onExcessProperty: "error" }),
    ({ message }) => new PluginError({ message: `transcription: ${message}` }),
  );
  const key = yield* PluginSettings.use((settings) => settings.secret(TRANSCRIPTION_KEY));
  return { transcriber: Effect.succeed(transcriberAt(config, key)) };
});

/** Runs for as long as the layer's scope is open. */
export const embeddedGateway = (
  options: EmbeddedOptions,
): Layer.Layer<Gateway | Store, PluginError | StoreError, Bots> =>
  Gateway.layer(options.plugins).pipe(
    Layer.provide(Layer.effectDiscard(configure(options))),
    Layer.provideMerge(Store.layer),
    Layer.provide(Sqlite.layer(options.database)),
    Layer.provide(Layer.effect(Transcription, makeTranscription(options))),
    Layer.provide(Layer.effect(PluginSettings, makeSettings(options))),
  );
