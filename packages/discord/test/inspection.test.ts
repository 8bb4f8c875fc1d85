/** The real REST client against the simulator. */
import { bitsOf } from "@crumble/discord/permissions";
import { discordPlugin } from "@crumble/discord/plugin";
import { refusal, tooManyRequests } from "@crumble/discord/testing/simulator";
import { inspect } from "@crumble/gateway/connection/inspect";
import { expect, it } from "@effect/vitest";
import { Effect, Redacted } from "effect";
import { simulate, TOKEN } from "./host.ts";

const [adapter] = discordPlugin.chatAdapters;

const setUp = Effect.fnUntraced(function* (options) {
  const { discord, host, until } = yield* simulate(options);
  const run = (more) =>
    inspect(adapter, { ...host, ownerId: "", channelIds: [], seenChannelIds: [], isInUse: false, ...more });
  const problems = (more) =>
    Effect.map(run(more), ({ checks }) => checks.filter(({ result }) => result !== "ok"));
  return { discord, ids: discord.ids, until, run, problems };
});

const overwrite = (id, allow, deny) => ({ id, allow: String(bitsOf(allow)), deny: String(bitsOf(deny)) });
const failed = (pattern) => ({ result: "failed", detail: expect.stringMatching(pattern) });

it.live("passes a good set-up of 300 channels in nine requests, with no login and no socket left", () =>
  Effect.gen(function* () {
    const { discord, ids, run, until } = yield* setUp({ channels: 200 });
    const threads = ids.channels.slice(100).map((id) => discord.addThread(id));
    const found = yield* run({ ownerId: ids.owner, channelIds: [...ids.channels, ...threads] });
    expect(found.checks.map(({ result }) => result)).toEqual(Array(305).fill("ok"));
    expect(found).toMatchObject({
      account: "user-0011",
      ownerName: "user-0019",
      chatUrl: `https://discord.com/users/${ids.bot}`,
      inviteUrl: `https://discord.com/oauth2/authorize?client_id=${ids.bot}&scope=bot+applications.commands&permissions=274878008320`,
    });
    expect(found.channels).toHaveLength(200);
    expect(found.channels[0]).toEqual({ id: ids.channels[0], name: "#general", group: "Simulated server" });
    expect(discord.calls).toHaveLength(9);
    expect(discord.counts.upgrades).toBe(0);
    yield* until(() => discord.sockets() === 0);
  }),
);

it.live("names a wrong token after one request", () =>
  Effect.gen(function* () {
    const { discord, problems } = yield* setUp();
    expect(yield* problems({ token: Redacted.make("a.wrong.token") })).toMatchObject([
      { name: "Token", ...failed(/rejected the bot token/) },
    ]);
    expect(discord.calls).toHaveLength(1);
  }),
);

it.live("links to the cure for each switch in the portal", () =>
  Effect.gen(function* () {
    const options = { contentIntent: false, invited: false, interactionsUrl: "https://example.com/" };
    const { discord, ids, problems } = yield* setUp(options);
    discord.counts.identifies = 990;
    const portal = `https://discord.com/developers/applications/${ids.bot}`;
    expect(yield* problems()).toMatchObject([
      { name: "Message Content Intent", result: "failed", link: `${portal}/bot` },
      { name: "Server", result: "failed", link: expect.stringContaining("oauth2/authorize") },
      { name: "Interactions Endpoint URL", result: "warning", link: `${portal}/information` },
      { name: "Daily logins", result: "warning", detail: expect.stringContaining("Only 10 ") },
    ]);
  }),
);

it.live("refuses an owner who does not exist or is a bot", () =>
  Effect.gen(function* () {
    const { ids, problems } = yield* setUp();
    expect(yield* problems({ ownerId: ids.guild })).toMatchObject([failed(/no user.*pair discord/)]);
    expect(yield* problems({ ownerId: "@me" })).toMatchObject([failed(/no user/)]);
    expect(yield* problems({ ownerId: ids.bot })).toMatchObject([failed(/is a bot/)]);
  }),
);

it.live("applies overwrites in Discord's order: everyone, roles, then the member", () =>
  Effect.gen(function* () {
    const { discord, ids, run, problems } = yield* setUp({ channels: 5 });
    const hidden = overwrite(ids.guild, [], ["View Channel", "Send Messages"]);
    const letIn = overwrite(ids.botRole, ["View Channel", "Send Messages"], []);
    [
      [hidden, overwrite(ids.otherRole, ["View Channel"], [])],
      [letIn, hidden],
      [overwrite(ids.bot, [], ["Send Messages"]), letIn, hidden],
      [overwrite(ids.botRole, [], ["Attach Files"])],
      [overwrite(ids.otherRole, [], ["View Channel"])],
    ].forEach((permission_overwrites, n) => discord.editChannel(ids.channels[n], { permission_overwrites }));

    expect(yield* problems({ channelIds: ids.channels })).toMatchObject([
      { name: "Channel #general", ...failed(/lacks View Channel and Send Messages\./) },
      { name: "Channel #channel-3", ...failed(/lacks Send Messages\./) },
      { name: "Channel #channel-4", result: "warning", detail: expect.stringContaining("Attach Files") },
    ]);
    expect((yield* run()).channels.map(({ id }) => id)).toEqual(ids.channels.slice(1));

    discord.rolePermissions.set(ids.guild, bitsOf(["Administrator"]));
    expect(yield* problems({ channelIds: ids.channels })).toEqual([]);
  }),
);

it.live("judges a thread by its parent, and asks no Send Messages of threads or forums", () =>
  Effect.gen(function* () {
    const { discord, ids, problems } = yield* setUp();
    const [open, closed] = ids.channels;
    discord.rolePermissions.set(ids.botRole, bitsOf(["Send Messages in Threads", "Attach Files"]));
    discord.rolePermissions.set(ids.guild, bitsOf(["View Channel", "Read Message History"]));
    discord.editChannel(closed, {
      permission_overwrites: [overwrite(ids.guild, [], ["Send Messages in Threads"])],
    });
    const locked = discord.addThread(open);
    discord.editChannel(locked, { thread_metadata: { archived: true, locked: true } });
    const good = [discord.addForum(), discord.addThread(open), discord.addThread(open, { archived: true })];
    expect(yield* problems({ channelIds: [...good, discord.addThread(closed), locked] })).toMatchObject([
      failed(/lacks Send Messages in Threads\..*#channel-2/),
      failed(/locked/),
    ]);
  }),
);

it.live("says what an ID is when it is no channel to talk in", () =>
  Effect.gen(function* () {
    const { discord, ids, run, problems } = yield* setUp();
    const [category] = ids.channels;
    discord.editChannel(category, { type: 4 });
    expect(yield* problems({ channelIds: [category, ids.guild, ids.dm, ids.owner, "../x"] })).toMatchObject([
      failed(/category/),
      failed(/ID of the server/),
      { result: "warning", detail: expect.stringContaining("allowDirectMessages") },
      failed(/no such channel/),
      failed(/no such channel/),
    ]);
    expect((yield* run()).channels).toHaveLength(3);
  }),
);

it.live("waits out a short rate limit, and does not take an outage for a missing owner", () =>
  Effect.gen(function* () {
    const { discord, ids, problems } = yield* setUp();
    const faults = [tooManyRequests(0.01)];
    discord.fault = ({ path }) => (path === "/users/@me/guilds" ? faults.pop() : undefined);
    expect(yield* problems()).toEqual([]);
    expect(faults).toEqual([]);
    discord.fault = ({ path }) => (path.endsWith(ids.owner) ? refusal(503, 0, "down") : undefined);
    expect(yield* problems({ ownerId: ids.owner })).toMatchObject([{ name: "Discord", ...failed(/503/) }]);
  }),
);

it("tells a token from what lies beside it in the portal, and an ID from a name", () => {
  const { pattern } = discordPlugin.settings.find(({ key }) => key === "token");
  const others = ["1300000000000000011", "0f".repeat(32), "aB_-".repeat(8), "https://discord.com/oauth2"];
  expect([TOKEN, ...others].filter((value) => pattern.test(value))).toEqual([TOKEN]);
  const ids = ["80351110224678912", "1300000000000000019"];
  expect([...ids, "ada", "1234", "-1001234567890123457"].filter((id) => adapter.idPattern.test(id))).toEqual(
    ids,
  );
});
