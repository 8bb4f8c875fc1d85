// Loaded into the gateway for what cannot be seen from outside. No run that is timed has it.
import { appendFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { DatabaseSync, StatementSync } from "node:sqlite";
import timers from "node:timers/promises";

/** The longest run of each statement, in milliseconds. @type {Map<string, number>} */
const statements = new Map();
let statementCount = 0;

/**
 * @param {any} prototype
 * @param {string} method
 * @returns {void}
 */
const watch = (prototype, method) => {
  prototype[method] = new Proxy(prototype[method], {
    apply: (original, self, args) => {
      const began = performance.now();
      const result = Reflect.apply(original, self, args);
      const sql = self.sourceSQL ?? args[0];
      statements.set(sql, Math.max(statements.get(sql) ?? 0, performance.now() - began));
      statementCount++;
      return result;
    },
  });
};
for (const method of ["all", "get", "iterate", "run"]) watch(StatementSync.prototype, method);
watch(DatabaseSync.prototype, "exec");

const { BENCH_STATEMENTS } = process.env;
if (BENCH_STATEMENTS)
  process.on("exit", () => appendFileSync(BENCH_STATEMENTS, `${JSON.stringify([...statements])}\n`));

const SDK_RECONNECT_WAIT_MS = 500;
const STABLE_MS = 31_000;
let skippedMs = 0;

/** @returns {void} */
const takeOverTime = () => {
  const { now } = Date;
  Date.now = () => now() + skippedMs;
  timers.setTimeout = new Proxy(timers.setTimeout, {
    apply: (sleep, _, [ms, ...rest]) => sleep(ms === SDK_RECONNECT_WAIT_MS ? 1 : ms, ...rest),
  });
  syncBuiltinESMExports();
};
if (process.env.BENCH_SKIP_WAITS) takeOverTime();

/** @type {Record<string, () => number>} */
const calls = {
  statementCount: () => statementCount,
  liveMegabytes: () => {
    // Buffers are freed by the collection after the one that finds them dead.
    globalThis.gc?.();
    globalThis.gc?.();
    const { heapUsed, external } = process.memoryUsage();
    return (heapUsed + external) / 2 ** 20;
  },
  // The connection then counts as stable, so losing it earns no backoff. A thousand would take hours.
  skipReconnectWait: () => (skippedMs += STABLE_MS),
};
process.on("message", (name) => process.send?.(calls[String(name)]?.()));
process.channel?.unref();
