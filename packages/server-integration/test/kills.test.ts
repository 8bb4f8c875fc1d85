/** SIGKILL at random moments under load. `KILLS=200` makes it the long run, and `SEED` picks other moments. */
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "@effect/vitest";
import { Effect, Random } from "effect";
import { simulated } from "./support/simulated.ts";

const KILLS = Number(process.env.KILLS ?? 8);
const SEED = process.env.SEED ?? "1";
const NONCE_MEMORY_MS = 1000;
const BUSY_GAP_MS = 40;
/** Previews give way to answers, so they show only when messages are this far apart. */
const CALM_GAP_MS = 500;
/** With this long a silence, what is still missing is not going to come. */
const PATIENCE_MS = 30_000;

const seeded = (name) => {
  const random = Effect.runSync(Random.withSeed(Effect.service(Random.Random), `${SEED} ${name}`));
  return (limit) => Math.floor(random.nextDoubleUnsafe() * limit);
};

/** One, two or four parts. Those after the first are all alike, so their text cannot tell them apart. */
const partsFor = (question) => {
  const more = [0, 0, 1, 3][Number(question.slice(1)) % 4];
  const first = more === 0 ? `re ${question}` : `re ${question} `.padEnd(1500, "x");
  return [first, ...Array.from({ length: more }, () => "y".repeat(1500))];
};

const brief = (text, replyTo) => `${text.slice(0, 12)} (${text.length}) to ${replyTo ?? "nobody"}`;

it(
  `loses, repeats and reorders nothing through ${KILLS} kills`,
  { timeout: 90_000 + KILLS * 10_000 },
  async () => {
    const { discord, gateway, model, configure } = await simulated({ nonceMemoryMs: NONCE_MEMORY_MS });
    const [killing, writing, thinking] = ["kills", "messages", "model"].map(seeded);
    const allowed = discord.ids.channels.slice(0, 3);
    const slowChannel = discord.ids.channels[3];
    await configure({ allowedChannelIds: [...allowed, slowChannel] });
    const slowQuestions = new Set();
    model.reply = ({ prompt }) => {
      const text = partsFor(prompt.split("\n")[0]).join("\n");
      // Slow only once, or the kills would never let it finish.
      return slowQuestions.delete(prompt)
        ? { text: [text, "", ""], pieceDelayMs: 1000 }
        : { text, delayMs: thinking(40) };
    };
    const answers = () => discord.sent.filter(({ silent }) => !silent);
    const previews = () => discord.sent.filter(({ silent }) => silent);

    const places = [discord.ids.dm, ...allowed, discord.addThread(allowed[0])];
    const expected: Record<string, Array<string>> = {};
    const counts = { messages: 0, whileDown: 0, parts: 0 };
    const ask = (channelId) => {
      const { id, content } = discord.say(`q${++counts.messages}`, { channelId });
      const parts = partsFor(content).map((text, index) => brief(text, index === 0 ? id : undefined));
      (expected[channelId] ??= []).push(...parts);
      counts.parts += parts.length;
      if (discord.live() === 0) counts.whileDown++;
      return content;
    };
    const write = () => {
      if (writing(100) === 0 && places.length < 20) places.push(discord.addThread(allowed[writing(3)]));
      const channelId = writing(4) === 0 ? discord.ids.dm : places[writing(places.length)];
      if (writing(10) === 0 && channelId !== discord.ids.dm) {
        discord.say("not the owner", { channelId, authorId: discord.ids.stranger });
      }
      ask(channelId);
      const slowParts = answers().filter((message) => message.channelId === slowChannel);
      if (slowParts.length >= (expected[slowChannel]?.length ?? 0)) slowQuestions.add(ask(slowChannel));
    };
    let load;
    const writeEvery = (gap) => {
      clearInterval(load);
      load = setInterval(write, gap);
    };
    writeEvery(BUSY_GAP_MS);
    onTestFinished(() => clearInterval(load));

    const afterCalls = (count, counted) => {
      const start = discord.calls.length;
      return discord.waitFor(() => discord.calls.slice(start).filter(counted).length >= count);
    };
    const atPreview = (act) => {
      writeEvery(CALM_GAP_MS);
      return new Promise((resolve) => {
        discord.onSent = ({ silent }) => {
          if (!silent) return;
          // Only once, or a later preview would start the load again after its end.
          discord.onSent = undefined;
          writeEvery(BUSY_GAP_MS);
          resolve(act());
        };
      });
    };
    const moments = {
      "during start-up": () => sleep(killing(600)),
      "during catch-up": () =>
        afterCalls(1, ({ method, path }) => method === "GET" && path.endsWith("/messages")).then(() =>
          sleep(killing(40)),
        ),
      "as a part arrives": (server) =>
        new Promise((resolve) => {
          let left = 1 + killing(60);
          // Before the response is written, so the server cannot have learnt the message's ID.
          discord.onSent = () => --left === 0 && resolve(server.child.kill("SIGKILL"));
        }),
      "as a preview arrives": (server) => atPreview(() => server.child.kill("SIGKILL")),
      "around the end of a preview": () => atPreview(() => sleep(killing(1200))),
      "in full flow": () => afterCalls(1, ({ sendsTo }) => sendsTo).then(() => sleep(killing(1500))),
    };

    const complaints = [];
    const kinds = Object.values(moments);
    for (let kill = 0; kill < KILLS; kill++) {
      const server = gateway.start(["serve", "--port", "0"]);
      await Promise.race([kinds[kill % kinds.length](server), server.exited]);
      const { code, stderr } = await server.stop("SIGKILL");
      expect(code, stderr).toBeNull();
      complaints.push(...(stderr.match(/ (WARN|ERROR) .*/g) ?? []));
      await sleep(killing(3) === 0 ? killing(200) : NONCE_MEMORY_MS);
    }
    clearInterval(load);

    const last = await gateway.serve();
    const isDone = () => answers().length >= counts.parts && previews().length === 0;
    for (let seen = -1; !isDone() && discord.everSent.length > seen;) {
      const before = (seen = discord.everSent.length);
      const progress = discord.waitFor(() => discord.everSent.length > before || isDone());
      await Promise.race([progress, sleep(PATIENCE_MS, undefined, { ref: false })]);
    }
    const status = await gateway.status();
    await last.stop();

    const actual: Record<string, Array<string>> = {};
    for (const { channelId, text, replyTo } of answers())
      (actual[channelId] ??= []).push(brief(text, replyTo));
    const shown = discord.everSent.filter(({ silent }) => silent).length;
    if (process.env.KILLS) {
      const summary = { kills: KILLS, ...counts, places: places.length, modelCalls: model.calls.length };
      process.stdout.write(`${JSON.stringify({ ...summary, previews: shown, sent: discord.sent.length })}\n`);
    }
    expect(actual, complaints.join("\n")).toEqual(expected);
    expect(shown).toBeGreaterThan(0);
    expect(previews()).toEqual([]);
    expect(status).toMatchObject({ pendingCount: 0, failedCount: 0, gaps: [] });
  },
);
