/** `npm run test:cluster` runs this. It is here because only the root can import the library by its name. */
import * as Library from "crumble-gateway";
import * as Cluster from "crumble-gateway/cluster";
import { discordPlugin } from "crumble-gateway/discord";
import * as Postgres from "crumble-gateway/postgres";
import { FakeBots } from "crumble-gateway/testing";
import { Effect, Layer, Logger } from "effect";
import { expect, it } from "vitest";
import { blocksIn, evaluate } from "./doc-blocks.ts";
import { simulatedDiscord } from "./example.ts";
import { freePort } from "../packages/cluster/test-cluster/support/free-port.ts";

it("the example for many accounts runs on the built library", async () => {
  const examples = blocksIn("ts").filter(({ page }) => page === "docs/accounts.md");
  expect(examples).toHaveLength(1);
  const discord = await simulatedDiscord();
  const program = await evaluate(examples[0].text.replace(/^import .*/gm, ""), {
    ...Library,
    Cluster,
    Postgres,
    Effect,
    Layer,
    discordPlugin,
    PORT: await freePort(),
    DATABASE_URL: process.env.TEST_POSTGRES_URL,
    DISCORD_API_URL: discord.apiUrl,
    OWNER_ID: discord.ids.owner,
    myVault: { read: () => Effect.succeed(discord.token) },
    myBotsFor: () => Layer.succeed(Library.Bots, new FakeBots("ada").service),
    myServer: Effect.promise(() => discord.nextSent()),
  });
  await Effect.runPromise(Effect.provide(program, Logger.layer([])));
  expect(discord.sent).toMatchObject([{ channelId: discord.ids.dm, text: "You are connected." }]);
});
