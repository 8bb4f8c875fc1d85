/** Discord's rate limits, as fixed windows that open with their first request. */
import { type Call, type Reply, tooManyRequests } from "./state.ts";

const GLOBAL = { size: 50, ms: 1000 };
const CHANNEL = { size: 5, ms: 5000 };

export const makeLimits = (): ((call: Call, serve: () => Reply) => Reply) => {
  const windows = new Map<string, { endsAt: number; used: number }>();

  const spend = (key: string, { size, ms }: typeof GLOBAL): { left: number; seconds: number } => {
    const now = performance.now();
    const open = windows.get(key);
    const window = open && open.endsAt > now ? open : { endsAt: now + ms, used: 0 };
    windows.set(key, window);
    return { left: size - ++window.used, seconds: Math.ceil(window.endsAt - now) / 1000 };
  };

  return (call, serve) => {
    const global = spend("global", GLOBAL);
    if (global.left < 0) return tooManyRequests(global.seconds, "global");
    if (call.sendsTo === undefined) return serve();
    const { left, seconds } = spend(call.sendsTo, CHANNEL);
    const reply = left < 0 ? tooManyRequests(seconds) : serve();
    const headers = {
      ...reply.headers,
      "x-ratelimit-bucket": "messages",
      "x-ratelimit-limit": CHANNEL.size,
      "x-ratelimit-remaining": Math.max(0, left),
      "x-ratelimit-reset-after": seconds,
    };
    return { ...reply, headers };
  };
};
