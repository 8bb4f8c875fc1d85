import { identifyDelay } from "@crumble/discord/identify-budget";
import { expect, it } from "@effect/vitest";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const delay = (remaining, reset_after = DAY) => identifyDelay({ total: 1000, remaining, reset_after });

/** Two days against Discord's count. `nextTry` says how long after a try the next one comes. */
const twoDays = (nextTry) => {
  const logins = [];
  let [remaining, lowest, resetAt] = [1000, 1000, DAY];
  for (let now = 0; now < 2 * DAY;) {
    if (now >= resetAt) [remaining, resetAt] = [1000, resetAt + DAY];
    const wait = delay(remaining, resetAt - now);
    if (wait === 0) {
      logins.push(now);
      lowest = Math.min(lowest, --remaining);
    }
    now += nextTry(wait);
  }
  const longestPause = Math.max(...logins.map((at, n) => (logins[n + 1] ?? 2 * DAY) - at));
  return { lowest, longestPause };
};

it.each([
  ["every session is invalidated after 10 s", (wait) => wait || 10_000],
  ["the process is restarted every 10 s, whether it is waiting or not", () => 10_000],
  ["it is restarted every second", () => 1000],
])("keeps the reserve, and still connects all day, when %s", (_, nextTry) => {
  const { lowest, longestPause } = twoDays(nextTry);
  expect(lowest).toBeGreaterThanOrEqual(50);
  expect(longestPause).toBeLessThan(4 * 60_000);
});

it("is free while half is left, and then slower the fewer there are", () => {
  expect([1000, 501].map((left) => delay(left))).toEqual([0, 0]);
  expect([500, 499, 276, 51].map((left) => delay(left))).toEqual([192_000, 384_000, 12 * HOUR, DAY]);
  expect(delay(276, 11 * HOUR)).toBe(0);
});

it("never spends the reserve, even when the reset is due", () => {
  expect([delay(50, HOUR), delay(0, HOUR)]).toEqual([HOUR, HOUR]);
  expect(delay(50, 0)).toBeGreaterThan(0);
});
