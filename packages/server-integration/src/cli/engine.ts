/**
 * Fits V8 to a small server that runs all day. It is for the command only, since a library must leave its process
 * alone, and for the version of Node on which it was measured. These flags are read at run time.
 */
import { subscribe } from "node:diagnostics_channel";
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/** Left alone, one burst grows the young generation to 128 MB. It doubles, so this stops it at 32 MB. */
const STOP_GROWING_AT = 24 * 2 ** 20;

/**
 * Optimizing the HTTP parser, which is WebAssembly, costs 14 MB and saves no CPU, even over 100,000 messages.
 * The old generation may double between collections, where it would otherwise grow fourfold under load.
 */
const TUNED = "--heap-growing-percent=100 --wasm-tier-up-filter=1000000";
const DEFAULTS = "--heap-growing-percent=0 --wasm-tier-up-filter=-1 --semi-space-growth-factor=2";

export const tuneEngine = (): void => {
  if (!process.versions.node.startsWith("24.")) return;

  // V8's code cache is valid only under the flags that made it. So they change once loading is over, and back at exit.
  let isTuned = false;
  subscribe("undici:client:beforeConnect", () => {
    if (!isTuned) setFlagsFromString(TUNED);
    isTuned = true;
  });
  process.once("exit", () => setFlagsFromString(DEFAULTS));

  // The young generation's limit can only be set on Node's command line, but whether it grows can be changed at any time.
  let growth = 2;
  new PerformanceObserver(() => {
    const size = getHeapSpaceStatistics().find((space) => space.space_name === "new_space")?.space_size ?? 0;
    const wanted = size < STOP_GROWING_AT ? 2 : 1;
    if (wanted !== growth) setFlagsFromString(`--semi-space-growth-factor=${(growth = wanted)}`);
  }).observe({ type: "gc" });
};
