// `npm start`: the command, after whatever set-up this clone still needs.
import { runBundle, useSupportedNode } from "../bin/launcher.js";
import { buildIfStale, command, page } from "./bundle.js";
import { installDependencies } from "./dependencies.js";

await useSupportedNode();
await installDependencies();
await buildIfStale([command, page]);
await runBundle();
