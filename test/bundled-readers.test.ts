/** The readers of files are found by path, so the built command and the built library each have to show that they work. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { lines, pdfOf } from "../packages/gateway/src/testing/pdf.ts";
import { simulated } from "../packages/server-integration/test/support/simulated.ts";
import { simulatedDiscord, startServer, tempFolder } from "./example.ts";

const dist = join(import.meta.dirname, "../dist");

const sendPdf = async (discord) => {
  await discord.connected();
  discord.say("read this", { attachments: [discord.attachment("a.pdf", pdfOf([lines("Pay 42")]))] });
  return (await discord.nextSent()).text;
};

it("the command gives a model the text of a PDF", async () => {
  const { discord, model, gateway } = await simulated();
  await gateway.serve();
  await sendPdf(discord);
  expect(model.calls[0].prompt).toContain("Pay 42");
});

it("so does the library", async () => {
  const [discord, cwd] = [await simulatedDiscord(), tempFolder()];
  const program = readFileSync(join(import.meta.dirname, "../scratchpad/embed.ts"), "utf8")
    .replace(/from "((?:crumble-gateway|effect).*)"/g, (_, name) => {
      const entry = join(dist, "library", `${name.split("/")[1] ?? "index"}.js`);
      return `from "${name === "effect" ? import.meta.resolve(name) : pathToFileURL(entry)}"`;
    })
    .replace('name: "Shout",', '$& accepts: ["text"],')
    .replace("({ requestId, text })", "({ requestId, files: [{ text }] })");
  writeFileSync(join(cwd, "embed.mts"), program);
  const env = { DISCORD_TOKEN: discord.token, DISCORD_API_URL: discord.apiUrl, OWNER_ID: discord.ids.owner };
  const { whileRunning } = startServer(process.execPath, ["embed.mts"], { cwd, env });
  expect(await whileRunning(sendPdf(discord))).toBe("PAY 42");
});

it.each([".", "library"])("the notices in dist/%s cover what is compiled into the readers", (folder) => {
  const notices = readFileSync(join(dist, folder, "THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["Ian F. Darwin", "PDFium", "FreeType"]) expect(notices).toContain(name);
});
