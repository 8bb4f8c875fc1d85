// `npm run build`, which npm also runs before it packs.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build, dist } from "./bundle.js";
import { installDependencies } from "./dependencies.js";

await installDependencies();
const written = await build();

// `npm start` leaves old chunks for a server that may yet load them. A package must not carry them.
for (const name of readdirSync(dist)) {
  const path = join(dist, name);
  if (name.endsWith(".js") && !written.includes(path)) rmSync(path, { force: true });
}
