/** A cluster runner as a whole process, and what it is told about an account. */
import { join } from "node:path";
import type { Simulator } from "@crumble/discord/testing/simulator";
import type { Launch } from "./child.ts";
import { NO_REQUEST_LIMIT } from "./product.ts";

export interface RunnerSettings {
  readonly url: string;
  readonly port: number;
  /** Every account's. */
  readonly token: string;
  /** Without it, the bot answers by itself. */
  readonly modelUrl?: string;
  readonly startsPerSecond?: number;
}

export const runner = (settings: RunnerSettings): Launch => ({
  args: [join(import.meta.dirname, "runner-host.js")],
  env: { BENCH_RUNNER: JSON.stringify(settings) },
});

/** The line of input on which a runner saves an account for each simulator. */
export const accountsLine = (discords: ReadonlyArray<Simulator>): string => {
  const accounts = discords.map(({ apiUrl, ids, rateLimits }, index) => ({
    id: `account-${index}`,
    settings: {
      "discord:apiUrl": apiUrl,
      ...(!rateLimits && { "discord:requestsPerSecond": NO_REQUEST_LIMIT }),
    },
    adapters: {
      discord: {
        enabled: true,
        ownerId: ids.owner,
        allowDirectMessages: true,
        allowedChannelIds: ids.channels,
      },
    },
  }));
  return `${JSON.stringify(accounts)}\n`;
};
