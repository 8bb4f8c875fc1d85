// `npm start`: the command, after whatever set-up this clone still needs.
import { runBundle, useSupportedNode } from "../bin/launcher.js";
import { buildIfStale } from "./bundle.js";
import { installDependencies } from "./dependencies.js";

await useSupportedNode();
await installDependencies();
await buildIfStale();
await runBundle();
