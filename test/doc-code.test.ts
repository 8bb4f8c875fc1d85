/** Runs the docs' TypeScript against the built library. The guide to writing an adapter has a test of its own. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as Library from "crumble-gateway";
import { discordPlugin } from "crumble-gateway/discord";
import * as Testing from "crumble-gateway/testing";
import { Effect, Layer, Logger, Redacted } from "effect";
import { expect, it, onTestFinished } from "vitest";
import { blocksIn, evaluate, REPOSITORY } from "./doc-blocks.ts";
import { simulatedDiscord, tempFolder } from "./example.ts";

const blocksOf = (page) =>
  blocksIn("ts")
    .filter((block) => block.page === page)
    .map(({ text }) => text);

const [opening, ...embedding] = blocksOf("docs/embedding.md");

it("the embedding page opens with the heart of the example, which the library's tests run", () => {
  const example = readFileSync(join(REPOSITORY, "scratchpad/embed.ts"), "utf8");
  const lines = opening.split("\n").filter((line) => !/settings|database/.test(line));
  expect(lines.filter((line) => !example.includes(line))).toEqual([]);
});

it.each(embedding)("an embedding example runs, and its gateway connects: %#", async (text) => {
  const discord = await simulatedDiscord();
  const values = { "discord:apiUrl": discord.apiUrl };
  const adapters = { discord: { enabled: true, ownerId: discord.ids.owner, allowDirectMessages: true } };
  const options = {
    database: ":memory:",
    plugins: [discordPlugin],
    settings: { ...values, "discord:token": discord.token },
    adapters,
  };
  const [gateway, bots] = [
    Library.embeddedGateway(options),
    Layer.succeed(Library.Bots, new Testing.FakeBots("ada").service),
  ];
  const settings = {
    values: Effect.succeed(values),
    secret: () => Effect.succeed(Redacted.make(discord.token)),
  };
  const result = await evaluate(text, {
    ...Library,
    Effect,
    Layer,
    discordPlugin,
    gateway,
    bots,
    Sqlite: { layer: (name) => Library.Sqlite.layer(join(tempFolder(), name)) },
    myPluginSettings: Layer.succeed(Library.PluginSettings, settings),
    myBots: bots,
    first: options,
    second: { ...options, adapters: {} },
    firstBots: bots,
    secondBots: bots,
  });
  const connect = Effect.gen(function* () {
    yield* Effect.andThen(
      (yield* Library.Store).changeConfig("discord", adapters.discord),
      (yield* Library.Gateway).reload,
    );
    yield* Effect.promise(() => discord.connected());
    return "connected";
  });
  const running = Layer.isLayer(result)
    ? Effect.provide(connect, result)
    : Effect.provide(Effect.andThen(result, connect), Layer.provide(gateway, bots));
  expect(await Effect.runPromise(Effect.provide(running, Logger.layer([])))).toBe("connected");
});

const PLATFORMS = blocksIn("ts").flatMap(({ page, text }) =>
  text.includes("startSimulator") ? [{ name: /(\w+)\.md/.exec(page)[1], text }] : [],
);

it.each(PLATFORMS)("the tour of $name's simulator runs beside a gateway", async ({ name, text }) => {
  const { [`${name}Plugin`]: plugin } = await import(join(REPOSITORY, `dist/library/${name}.js`));
  const bots = new Testing.FakeBots("ada");
  bots.service.command = () => Effect.succeed("Done.");
  const startSimulator = async (options) => {
    const simulator = await (await import(`@crumble/${name}/testing/simulator`)).startSimulator(options);
    const { apiUrl, token, appToken, ids } = simulator;
    const gateway = Library.embeddedGateway({
      database: ":memory:",
      plugins: [plugin],
      settings: {
        [`${name}:apiUrl`]: apiUrl,
        [`${name}:token`]: token,
        ...(appToken && { [`${name}:appToken`]: appToken }),
      },
      adapters: {
        [name]: {
          enabled: true,
          ownerId: String(ids.owner),
          allowDirectMessages: true,
          allowedChannelIds: (ids.groups ?? ids.channels).map(String),
        },
      },
    });
    const stopping = new AbortController();
    const launching = Layer.launch(
      Layer.provide(gateway, [Layer.succeed(Library.Bots, bots.service), Logger.layer([])]),
    );
    const ended = Effect.runPromiseExit(launching, { signal: stopping.signal });
    onTestFinished(() => (stopping.abort(), ended));
    return simulator;
  };
  await evaluate(text, { startSimulator, png: Buffer.from("89504e47", "hex") });
  expect(bots.submissions[0].text).toBe("hello");
});

// The example in docs/accounts.md needs PostgreSQL, so `npm run test:cluster` runs it.
it("no page has TypeScript that nothing runs", () => {
  const pages = ["accounts", "adapters", "embedding", ...PLATFORMS.map(({ name }) => name)].map(
    (name) => `docs/${name}.md`,
  );
  expect(blocksIn("ts").filter(({ page }) => !pages.includes(page))).toEqual([]);
});
