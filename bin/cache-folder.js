import { homedir } from "node:os";
import { join } from "node:path";

/**
 * Holds compiled code, and the pinned Node where one is needed.
 * @returns {string}
 */
export const cacheFolder = () => {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const inHome = process.platform === "darwin" ? "Library/Caches" : ".cache";
  return join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), inHome), "crumble-gateway");
};
