/** Runners and their database are stopped, killed and frozen while twenty owners keep writing. */
import { setTimeout as sleep } from "node:timers/promises";
import { tooManyRequests } from "@crumble/discord/testing/simulator";
import { describe, expect, test } from "vitest";
import { Deployment, type DeploymentOptions } from "./support/deployment.ts";

/** Discord's own. Only a send that escapes a frozen runner needs it. */
const WITH_NONCES = { nonceMemoryMs: 180_000 };

/** Two runners under load. `account` runs on `second`. */
const underLoad = async (options?: DeploymentOptions) => {
  const deployment = await Deployment.open(options);
  const first = await deployment.launch();
  await deployment.expectOneSessionEach();
  const stopLoad = deployment.startLoad();
  const { runner: second, account } = await deployment.join();
  await deployment.expectAnswers();

  /** Every question has had one answer, in order, and the runners that are meant to run still do. */
  const expectNothingAmiss = async (...survivors) => {
    await deployment.expectAnswers();
    stopLoad();
    await deployment.expectAnswers();
    await deployment.expectOneSessionEach();
    const running = deployment.runners.filter(({ isRunning }) => isRunning);
    expect(running.map(({ address }) => address)).toEqual(survivors.map(({ address }) => address));
    // Only once they have ended can no repeat be on its way.
    await deployment.stopRunners();
    for (const { id, asked, answered } of deployment.accounts) expect(answered, id).toEqual(asked);

    const output = deployment.runners.map((runner) => runner.output).join("");
    const secrets = [
      deployment.postgres.password,
      ...deployment.accounts.map(({ discord }) => discord.token),
    ];
    expect(secrets.filter((secret) => output.includes(secret))).toEqual([]);
  };

  const expectNeverTwoSessions = () =>
    expect(deployment.accounts.map(({ mostSessions }) => mostSessions)).toEqual(
      deployment.accounts.map(() => 1),
    );

  return { deployment, first, second, account, expectNothingAmiss, expectNeverTwoSessions };
};

describe("no message is lost, repeated or out of order", () => {
  test("through a rolling restart", async () => {
    const { deployment, first, second, account, ...checks } = await underLoad();
    await account.midSend(() => second.stop());
    await deployment.expectAnswers();
    const { runner: newSecond } = await deployment.join(second.port);
    await first.stop();
    await deployment.expectAnswers();
    const { runner: newFirst } = await deployment.join(first.port);
    await checks.expectNothingAmiss(newSecond, newFirst);
    checks.expectNeverTwoSessions();
  });

  test("when a runner is killed, and later comes back", async () => {
    const { deployment, first, second, account, ...checks } = await underLoad();
    await account.midSend(() => second.stop("SIGKILL"));
    await deployment.expectAnswers();
    const { runner: again } = await deployment.join(second.port);
    await checks.expectNothingAmiss(first, again);
    checks.expectNeverTwoSessions();
  });

  test("when a killed runner is started again at once, at the address that holds its locks", async () => {
    const { deployment, first, second, account, ...checks } = await underLoad();
    await account.midSend(() => second.stop("SIGKILL"));
    await checks.expectNothingAmiss(first, await deployment.launch(second.port));
    checks.expectNeverTwoSessions();
  });

  test("when a runner is frozen for less than its lock lasts", async () => {
    const { first, second, account, expectNothingAmiss } = await underLoad();
    await account.midSend(() => second.signal("SIGSTOP"));
    await sleep(1000);
    second.signal("SIGCONT");
    await expectNothingAmiss(first, second);
  });

  test.for([
    ["has only just been taken over", false],
    ["has long been answered by the other", true],
  ] as const)("when a frozen runner wakes, and its account %s", async ([, waitsForAnswers]) => {
    const { deployment, first, second, account, expectNothingAmiss } = await underLoad(WITH_NONCES);
    await account.midSend(() => second.signal("SIGSTOP"));
    // The frozen runner's socket stays open, and fills with questions for it to find when it wakes.
    await account.discord.waitFor(() => account.discord.live() === 2);
    if (waitsForAnswers) await deployment.expectAnswers();
    second.signal("SIGCONT");
    await expectNothingAmiss(first, second);
    // Nonces would also hide a runner that carried on. Only a send that had passed its check may escape.
    expect(Math.max(...deployment.accounts.flatMap((each) => each.repeatedSends()))).toBeLessThanOrEqual(1);
  });

  test.for(["fast", "immediate"] as const)(
    "when PostgreSQL restarts at once, after a shutdown that is %s",
    async (how) => {
      const { deployment, first, second, account, expectNothingAmiss } = await underLoad();
      await account.midSend(() => deployment.postgres.shutDown(how));
      await deployment.postgres.resume();
      await expectNothingAmiss(first, second);
    },
  );

  test("when PostgreSQL is away for longer than a lock lasts", async () => {
    const { deployment, first, second, account, expectNothingAmiss } = await underLoad();
    await account.midSend(() => deployment.postgres.shutDown("immediate"));
    await sleep(10_000);
    await deployment.postgres.resume();
    await expectNothingAmiss(first, second);
  });
});

// With no load, nothing has passed its check when the runner freezes, so there is no nonce to excuse a repeat.
test("a runner that wakes with sends overdue makes none for the accounts that it has lost", async () => {
  const deployment = await Deployment.open();
  await deployment.launch();
  await deployment.expectOneSessionEach();
  const { runner } = await deployment.join();
  await deployment.expectAnswers();

  const { accounts } = deployment;
  const questions = accounts.map((account) => {
    account.discord.fault = ({ sendsTo }) => (sendsTo ? tooManyRequests(4) : undefined);
    return account.ask();
  });
  await Promise.all(accounts.map(({ discord }) => discord.waitFor(() => discord.counts.rateLimited > 0)));
  // By then the runner has recorded the refusals, and has only its timers between it and the next attempt.
  await sleep(1000);
  runner.signal("SIGSTOP");
  for (const { discord } of accounts) discord.fault = undefined;
  await expect
    .poll(() => accounts.every((account, index) => account.hasAnswered(questions[index])))
    .toBe(true);
  expect(accounts.some(({ discord }) => discord.live() === 2)).toBe(true);

  runner.signal("SIGCONT");
  await deployment.expectOneSessionEach();
  await deployment.expectAnswers();
  await deployment.stopRunners();
  for (const { id, asked, answered } of accounts) expect(answered, id).toEqual(asked);
});
