/** What running scratchpad/cluster.ts lays open to others. */
import { expect, test } from "vitest";
import { Deployment } from "./support/deployment.ts";
import { listeningAddresses } from "./support/listening.ts";

/** Started together on an empty database, so they also race to make its tables and save the accounts. */
const twoRunners = async (): Promise<Deployment> => {
  const deployment = await Deployment.open();
  await Promise.all([deployment.launch(), deployment.launch()]);
  await deployment.expectOneSessionEach();
  await deployment.expectAnswers();
  return deployment;
};

test.runIf(process.platform === "linux")("a runner listens on 127.0.0.1 and nowhere else", async () => {
  for (const { process, address } of (await twoRunners()).runners)
    await expect.poll(() => listeningAddresses(process.pid!)).toEqual([address]);
});

test("no token is in the database, its log or the runners' output, even one that Discord refuses", async () => {
  const deployment = await twoRunners();
  const tokens = deployment.accounts.map(({ discord }) => discord.token);
  const [{ discord }] = deployment.accounts;
  const callsBefore = discord.calls.length;
  discord.token = "revoked";
  discord.say("Is anyone there?");
  await discord.waitFor(() => discord.calls.length > callsBefore);
  await deployment.stopRunners();

  const dump = await deployment.postgres.dump();
  for (const { discord } of deployment.accounts) expect(dump).toContain(discord.apiUrl);
  const everything = [
    dump,
    deployment.postgres.output,
    ...deployment.runners.map(({ output }) => output),
  ].join();
  // A dump writes binary columns in hex.
  const spellings = tokens.flatMap((token) => [token, Buffer.from(token).toString("hex")]);
  expect(spellings.filter((spelling) => everything.includes(spelling))).toEqual([]);
});
