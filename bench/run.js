// `npm run bench`: the benchmarks, after whatever set-up this clone still needs.
import { useSupportedNode } from "../bin/launcher.js";
import { buildIfStale, command, library, page } from "../scripts/bundle.js";
import { installDependencies } from "../scripts/dependencies.js";

await useSupportedNode();
await installDependencies();
await buildIfStale([command, page, library]);
await import("./main.ts");
