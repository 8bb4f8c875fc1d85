import { describe, expect, it } from "@effect/vitest";
import { Clock, Deferred, Effect } from "effect";
import { BotsError } from "../src/bots.ts";
import { StoreError } from "../src/store-error.ts";
import { FakePlatform } from "../src/testing/fake-platform.ts";
import * as Schedules from "../src/triggers/schedules.ts";
import { DAY, HOUR, makeWorld, MINUTE, START } from "./support/world.ts";

const room = { channelId: "room" };
const daily = { cron: "0 9 * * *", timeZone: "UTC" };
const agent = { traits: { ada: { hasSideEffects: true } } };

const scheduleWorld = Effect.fnUntraced(function* (options) {
  const world = yield* makeWorld({
    history: true,
    rich: true,
    platform: new FakePlatform("fake", 2000),
    ...options,
  });
  return Object.assign(world, {
    add: (fields) =>
      world.command(Schedules.add({ adapterId: "fake", prompt: "sum up", ...fields }, world.bots.bots)),
    list: Effect.suspend(() => world.command(Schedules.list(world.bots.bots))),
    /** In steps, so that each run is done before the next is due. */
    live: Effect.fnUntraced(function* (millis, step = HOUR) {
      for (let left = millis; left > 0; left -= step) yield* world.pass(Math.min(step, left));
    }),
  });
});

describe("over a year", () => {
  const ZONES = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Santiago",
    "Asia/Kathmandu",
  ];
  const inZone = (timeZone) =>
    new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });

  it.effect(
    "each local day has one run, also at a time that is skipped or repeated, and through restarts",
    () =>
      Effect.gen(function* () {
        const world = yield* scheduleWorld();
        const runs = [];
        world.bots.reply = ({ text }) =>
          Effect.map(Clock.currentTimeMillis, (at) => String(runs.push([text, at])));
        const timeIn = (zone) =>
          ({ "America/New_York": "01:30", "America/Santiago": "00:30" })[zone] ?? "02:15";
        for (const timeZone of ZONES) {
          const [hour, minute] = timeIn(timeZone).split(":");
          yield* world.add({ ...room, prompt: timeZone, cron: `${minute} ${hour} * * *`, timeZone });
        }
        for (let week = 0; week < 53; week++)
          yield* Effect.andThen(world.live(7 * DAY, 15 * MINUTE), world.restart);

        const shifted = ZONES.map((zone) => {
          const times = runs
            .filter(([text]) => text === zone)
            .map(([, at]) => inZone(zone).format(at).split(" "));
          expect([times.length, new Set(times.map(([day]) => day)).size]).toEqual([371, 371]);
          return times.filter(([, time]) => time !== timeIn(zone)).join();
        });
        expect(shifted).toEqual(["2027-03-28,03:15", "", "2027-10-03,02:45", "2027-09-05,01:30", ""]);
        expect(world.platform.texts().filter((text) => text.includes("late"))).toEqual([]);
      }),
    120_000,
  );

  it.effect.each([["2027-03-27T12:00Z"], ["2027-10-30T12:00Z"]])(
    "an hourly one runs in each real hour of the night after %s",
    ([time]) =>
      Effect.gen(function* () {
        const world = yield* scheduleWorld({ start: false });
        yield* world.pass(Date.parse(time) - START);
        yield* Effect.andThen(world.start, world.add({ cron: "0 * * * *", timeZone: "Europe/Berlin" }));
        yield* world.live(DAY);
        expect(world.bots.turns).toBe(24);
      }),
  );
});

describe("a schedule", () => {
  it.effect("for one time runs once, at that time in its zone, and is then gone", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      const { id, nextAt } = yield* world.add({ at: "2027-01-01 09:00", timeZone: "Asia/Kolkata" });
      expect(nextAt).toBe(START + 3.5 * HOUR);
      yield* world.pass(3.5 * HOUR - 1);
      expect(world.bots.turns).toBe(0);
      yield* Effect.andThen(world.pass(1), world.live(2 * DAY));
      expect(world.platform.texts("dm")).toEqual([`⏰ Schedule ${id}: “sum up”\nada heard: sum up`]);
      expect(yield* world.list).toEqual([]);
    }),
  );

  it.effect("makes one late run of all that it missed, which an agent does without a confirmation", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld(agent);
      yield* Effect.andThen(world.add(daily), world.kill);
      yield* Effect.andThen(world.pass(5 * DAY), world.start);
      yield* world.restart;
      expect(world.platform.texts()).toEqual([
        expect.stringMatching(/^⏰ Schedule 1, late: it was due on Friday,? 1 January 2027.* 09:00/),
      ]);
      expect(world.bots.submissions[0].prompt).toMatch(/^sum up\n\n.*late.*NOTHING_TO_REPORT/);
      expect(yield* world.list).toMatchObject([{ nextAt: START + 5 * DAY + 9 * HOUR }]);
    }),
  );

  it.effect.each(Array.from({ length: 14 }, (_, step) => step))("runs once with a kill at step %i", (at) =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      world.platform.nonceMemory = 0;
      yield* world.add(daily);
      let steps = 0;
      yield* world.live(9 * HOUR - 1);
      world.onStep = () => steps++ === at && world.die();
      yield* world.pass(1);
      world.onStep = undefined;
      yield* Effect.andThen(world.restart, world.live(HOUR));
      expect([world.platform.sent.length, world.bots.submissions.length]).toEqual([1, 1]);
    }),
  );

  it.effect("is not repeated when the clock is set back, and not missed when it is set ahead", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      yield* Effect.andThen(world.add(daily), world.live(10 * HOUR));
      world.stepClock(-3 * HOUR);
      yield* world.live(4 * HOUR);
      expect(world.bots.turns).toBe(1);
      world.stepClock(23 * HOUR);
      yield* world.pass(5 * MINUTE);
      expect(world.bots.turns).toBe(2);
    }),
  );

  it.effect("comes back after a clock that was a year ahead", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      yield* world.add(daily);
      world.stepClock(365 * DAY);
      yield* world.pass(5 * MINUTE);
      world.stepClock(-365 * DAY);
      yield* world.live(DAY);
      expect(world.bots.turns).toBe(2);
    }),
  );

  it.effect("leaves out runs while a slow one lasts", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      const done = yield* Deferred.make();
      world.bots.reply = () => Deferred.await(done);
      yield* Effect.andThen(world.add({ cron: "* * * * *" }), world.live(10.5 * MINUTE, MINUTE / 2));
      yield* Effect.andThen(Deferred.succeed(done, "done"), world.settle);
      expect(yield* world.list).toMatchObject([{ lastProblem: expect.stringMatching(/left out/) }]);
      expect(world.bots.turns).toBe(1);
      yield* world.pass(MINUTE / 2);
      expect(world.bots.turns).toBe(2);
    }),
  );

  it.effect.each([
    ["NOTHING_TO_REPORT", 0],
    ["**Nothing to report.**", 0],
    ["Nothing to report on A, but B is down.", 1],
  ])("answered with %j sends %i messages", ([answer, count]) =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      world.bots.reply = () => Effect.delay(Effect.succeed(answer), MINUTE);
      yield* Effect.andThen(world.add(daily), world.live(11 * HOUR));
      expect([world.platform.attempts.length, world.platform.calls]).toEqual([count, []]);
    }),
  );

  it.effect("is paused after three failures in a row, tells the owner once, and can be resumed", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      const failure = new BotsError({ reason: "failed", message: "no", advice: "No credit." });
      world.bots.reply = () => (world.bots.turns === 3 ? Effect.succeed("fine") : failure);
      yield* Effect.andThen(world.add({ ...room, cron: "0 * * * *" }), world.live(10 * HOUR));
      yield* world.restart;
      expect(world.bots.turns).toBe(6);
      expect(world.platform.texts("dm")).toEqual([expect.stringMatching(/paused it.*No credit/)]);
      expect(yield* world.press("/schedules", room)).toMatch(/paused.*\n.*No credit.*\n.*resume 1/);
      expect(yield* world.press("/schedules resume 1")).toBe("Schedule 1 is active.");
      yield* world.live(HOUR);
      expect(world.bots.turns).toBe(7);
    }),
  );

  it.effect("does not run while its bot is gone, shows why, and runs once it is back", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      const { bots } = world.bots;
      yield* world.add(daily);
      world.bots.bots = [];
      yield* world.live(DAY);
      expect([yield* world.receipts, yield* world.list]).toMatchObject([
        [],
        [{ problem: 'there is no bot "ada"' }],
      ]);
      world.bots.bots = bots;
      yield* world.live(DAY);
      expect(world.bots.turns).toBe(1);
    }),
  );

  it.effect("that falls due while the disk is full runs once afterwards", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      yield* world.add(daily);
      world.storageFault = new StoreError({ reason: "full", message: "The disk is full." });
      yield* world.live(10 * HOUR);
      world.storageFault = undefined;
      yield* world.live(HOUR);
      expect(world.platform.texts()).toEqual([expect.stringMatching(/^⏰ Schedule 1, late/)]);
    }),
  );

  it.effect("for one time waits while it cannot run, and then runs late", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      yield* world.add({ at: "2027-01-01T09:00Z" });
      yield* Effect.andThen(world.configure({ enabled: false }), world.live(DAY));
      expect(yield* world.list).toMatchObject([{ problem: "the adapter is disabled" }]);
      yield* Effect.andThen(world.configure({ enabled: true }), world.live(HOUR));
      expect([world.platform.texts(), yield* world.list]).toEqual([[expect.stringContaining("late")], []]);
    }),
  );

  it.effect("in a time zone that this machine does not know holds up no other", () =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld({ start: false });
      for (const prompt of ["lost", "fine"]) yield* world.add({ ...daily, prompt });
      yield* world.sql`UPDATE schedules SET time_zone = 'Mars/Olympus' WHERE id = 1`;
      yield* Effect.andThen(world.pass(10 * HOUR), world.start);
      yield* world.live(DAY);
      expect(world.bots.submissions.map(({ text }) => text)).toEqual(["fine", "fine"]);
      expect(yield* world.press("/schedules")).toContain("fine");
    }),
  );

  it.effect.each([
    [9 * HOUR + 20_000, 0],
    [8 * HOUR, 1],
  ])("from a backup that starts after %i ms has %i runs unconfirmed", ([startsAfter, turns]) =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld({ ...agent, start: false });
      yield* Effect.andThen(world.add(daily), world.sql`UPDATE schedules SET restored = TRUE`);
      yield* Effect.andThen(world.pass(startsAfter), world.start);
      // Only before this start can the original have made the run, however late it then is.
      yield* world.sleep(turns * 2 * HOUR, { stopsTimers: false });
      yield* world.pass(5 * MINUTE);
      expect([world.bots.turns, world.platform.sent.length]).toEqual([turns, 1]);
    }),
  );

  it.effect.each([
    [{ cron: "every day" }, /cannot be read.*minute, hour/],
    [{ cron: "0 0 30 2 *" }, /never due/],
    [{ ...daily, timeZone: "Berlin" }, /no time zone "Berlin"/],
    [{ at: "2026-12-31T09:00Z" }, /has passed/],
    [{ at: "2027-02-30T09:00" }, /Give the time as/],
    [{ at: "tomorrow" }, /Give the time as/],
    [{ ...daily, at: "2027-02-01T09:00" }, /either/],
  ])("%j is refused", ([fields, cause]) =>
    Effect.gen(function* () {
      const world = yield* scheduleWorld();
      expect((yield* Effect.flip(world.add(fields))).message).toMatch(cause);
    }),
  );
});

describe("from the chat", () => {
  it.effect(
    "a bot's proposal is stored only once confirmed, whatever the grant, and a room sees and removes only its own",
    () =>
      Effect.gen(function* () {
        const world = yield* scheduleWorld(agent);
        const time = { cron: "0 9 * * 1-5", timeZone: "Europe/Berlin" };
        world.bots.reply = (_, owner) =>
          Effect.andThen(owner.approve({ title: "ls" }), owner.proposeSchedule(time, "Check the builds"));
        const press = (at) =>
          world.press(world.platform.sent.find(({ buttons }) => buttons).buttons.at(at).value);
        yield* world.add(daily);
        for (const button of [-1, 0]) {
          yield* Effect.andThen(world.say("every weekday at nine", room), () => press(1));
          expect(world.platform.texts("dm")[0]).toMatch(
            /0 9 \* \* 1-5\nFriday.*09:00 \(Europe\/Berlin\)\nMonday.*Check the builds/s,
          );
          yield* press(button);
        }
        expect(world.platform.texts("room")).toEqual([
          expect.stringMatching(/did not confirm/),
          expect.stringMatching(/^Schedule 2/),
        ]);
        expect((yield* world.press("/schedules", room)).match(/remove \d/g)).toEqual(["remove 2"]);
        expect(yield* world.press("/schedules remove 1", room)).toMatch(/no schedule 1/);
        expect(yield* world.press("/schedules remove 2", room)).toMatch(/is removed/);
        expect(yield* world.list).toMatchObject([{ id: 1 }]);
      }),
  );
});
