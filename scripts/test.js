// `npm test`: vitest with the given arguments, after whatever set-up this clone still needs.
import { delimiter, dirname } from "node:path";
import { useSupportedNode } from "../bin/launcher.js";
import { buildIfStale, command, library, page } from "./bundle.js";
import { installDependencies } from "./dependencies.js";

await useSupportedNode();
await installDependencies();
await buildIfStale([command, page, library]);

// Tests that start the command must find this Node first, not an older one.
process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
process.argv.splice(2, 0, "run");
await import(new URL("../node_modules/vitest/vitest.mjs", import.meta.url).href);
