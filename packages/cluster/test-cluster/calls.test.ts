/** Each of two runners takes calls for an account that runs on the other. */
import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Account } from "./support/account.ts";
import type { Method } from "./support/calling-host.ts";
import { Deployment } from "./support/deployment.ts";
import type { Runner } from "./support/runner.ts";

const nextMessage = async (runner: Runner) => {
  const ended = runner.ended.then(() => Promise.reject(new Error("The runner has ended.")));
  return (await Promise.race([once(runner.process, "message"), ended]))[0];
};

/** One at a time for each runner. Rejects with the error's tag and message. */
const call = async (runner: Runner, method: Method, ...args: Array<unknown>) => {
  runner.process.send({ method, args });
  const { value, error } = await nextMessage(runner);
  if (error) throw Object.assign(new Error(), error);
  return value;
};

interface Crossing {
  readonly caller: Runner;
  readonly holder: Runner;
  readonly account: Account;
}

/** Gives an account of each runner, with the other as its caller. */
const twoRunners = async (): Promise<{ deployment: Deployment; crossings: Array<Crossing> }> => {
  const deployment = await Deployment.open({ script: join(import.meta.dirname, "support/calling-host.ts") });
  const { accounts, runners } = deployment;
  while (runners.length < 2) await nextMessage(await deployment.launch());
  for (const { entry, discord } of accounts)
    await call(runners[0], "save", { ...entry, settings: { "discord:apiUrl": discord.apiUrl } });

  // Once the first runner knows of the second, it names the runner that each account ends up on.
  const holders = new Map<string, Account>();
  const holderCount = async (): Promise<number> => {
    holders.clear();
    for (const account of accounts)
      holders.set((await call(runners[0], "status", account.id)).runner, account);
    return holders.size;
  };
  await expect.poll(holderCount).toBe(2);
  await deployment.expectOneSessionEach();
  await holderCount();
  const crossings = runners.map((holder, index) => ({
    holder,
    caller: runners[1 - index],
    account: holders.get(holder.address)!,
  }));
  return { deployment, crossings };
};

test("status comes from the runner that has the account", async () => {
  for (const { caller, holder, account } of (await twoRunners()).crossings) {
    const stranger = account.discord.say("Let me in", { authorId: account.discord.ids.stranger });
    await expect
      .poll(() => call(caller, "status", account.id))
      .toMatchObject({
        runner: holder.address,
        state: "running",
        connections: [{ adapterId: "discord", status: "connected" }],
        // Only the memory of the runner that heard it has this.
        ignored: [{ messageId: stranger.id }],
      });
  }
});

test("send and ask each reach the chat once, and the bot runs where the account does", async () => {
  const { deployment, crossings } = await twoRunners();
  for (const { caller, account } of crossings) {
    const [channelId] = account.discord.ids.channels;
    await call(caller, "send", account.id, { adapter: "discord", text: "A notice", channelId });
    await account.discord.nextSent();
    await call(caller, "ask", account.id, { adapterId: "discord", prompt: "A prompt" });
    await account.discord.nextSent();
  }
  await deployment.stopRunners();
  for (const { holder, account } of crossings) {
    const { dm, channels } = account.discord.ids;
    expect(account.answered).toEqual({
      [channels[0]]: ["A notice"],
      [dm]: [expect.stringContaining(`on port ${holder.port}`)],
    });
  }
  expect(deployment.accounts.flatMap(({ discord }) => discord.everSent)).toHaveLength(4);
});

test("a refusal comes back as it is on the account's own runner", async () => {
  const request = { adapterId: "discord", prompt: "A prompt", botId: "nobody" };
  for (const { caller, holder, account } of (await twoRunners()).crossings) {
    const refusal = (runner: Runner) =>
      call(runner, "ask", account.id, request).catch(({ _tag, message }) => ({ _tag, message }));
    const remote = await refusal(caller);
    expect(remote.message).toContain("nobody");
    expect(remote).toEqual(await refusal(holder));
  }
});

test("reload has the account take up a new token", async () => {
  const { deployment, crossings } = await twoRunners();
  for (const { caller, holder, account } of crossings) {
    const { discord } = account;
    const { identifies } = discord.counts;
    discord.token = `${discord.token}.new`;
    deployment.writeAccounts();
    await call(caller, "reload", account.id);
    await discord.waitFor(() => discord.counts.identifies > identifies);
    const question = account.ask();
    expect(await discord.nextSent()).toMatchObject({ text: `${question} on port ${holder.port}` });
  }
});

test("remove ends the account's session, and no other", async () => {
  const { deployment, crossings } = await twoRunners();
  for (const { caller, account } of crossings) await call(caller, "remove", account.id, { erase: true });
  const offline = () =>
    deployment.accounts
      .filter(({ discord }) => discord.live() === 0)
      .map(({ id }) => id)
      .toSorted();
  await expect.poll(offline).toEqual(crossings.map(({ account }) => account.id).toSorted());
});
