/** Where a process listens, as Linux reports it. */
import { globSync, readFileSync, readlinkSync } from "node:fs";

const LISTEN = "0A";

const target = (link: string): string => {
  try {
    return readlinkSync(link);
  } catch {
    // It has just been closed.
    return "";
  }
};

/** The kernel writes an IPv4 address backwards, in hex. An IPv6 one is left as it is. */
const readable = (address: string): string => {
  const [host = "", port = ""] = address.split(":");
  const name = host.length === 8 ? Buffer.from(host, "hex").toReversed().join(".") : `[${host}]`;
  return `${name}:${Number.parseInt(port, 16)}`;
};

export const listeningAddresses = (pid: number): Array<string> => {
  const open = new Set(globSync(`/proc/${pid}/fd/*`).map(target));
  return globSync(`/proc/${pid}/net/{tcp,tcp6}`)
    .flatMap((table) => readFileSync(table, "utf8").split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === LISTEN && open.has(`socket:[${fields[9]}]`))
    .map((fields) => readable(fields[1]));
};
