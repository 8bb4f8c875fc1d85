/** What making a frozen data folder and opening one have in common. Nothing in the folder names this machine. */
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { agentBot } from "@crumble/bots/testing/agent-bot";

export const API_KEY = "sk-not-a-real-key-0123456789";
export const LONG_ANSWER = ["first", "second", "third"].map((word) => `${word} `.repeat(250).trim());
export const IMAGE = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

/** Puts the scripted agent on the PATH, so that the configuration can name it without a path. */
export const installAgent = (root) => {
  const [bin, agentFolder] = [join(root, "bin"), join(root, "agent")];
  for (const folder of [bin, agentFolder]) mkdirSync(folder);
  const [node, program] = agentBot(agentFolder).command;
  const script = `#!/bin/sh\ncd "${agentFolder}" && exec "${node}" "${program}"\n`;
  writeFileSync(join(bin, "scripted-agent"), script, { mode: 0o755 });
  return { agentFolder, env: { PATH: `${bin}${delimiter}${process.env.PATH}` } };
};
