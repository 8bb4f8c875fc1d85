/** Lets a simulator serve a file as a slow link would. */
import type { ServerResponse } from "node:http";

const TICK_MS = 50;

/** The rate is asked for anew as the bytes go out, so a test can stall a download and let it go on. */
export const trickle = (response: ServerResponse, bytes: Uint8Array, bytesPerSecond: () => number): void => {
  if (bytesPerSecond() === Infinity) return void response.end(bytes);
  let sent = 0;
  response.flushHeaders();
  const timer = setInterval(() => {
    const chunk = bytes.subarray(sent, sent + Math.ceil((bytesPerSecond() * TICK_MS) / 1000));
    sent += chunk.length;
    if (chunk.length > 0) response.write(chunk);
    if (sent < bytes.length) return;
    clearInterval(timer);
    response.end();
  }, TICK_MS);
  response.once("close", () => clearInterval(timer));
};
