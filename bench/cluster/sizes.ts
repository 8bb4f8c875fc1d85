import type { Sizes } from "../harness/options.ts";

export const SIZES = {
  accounts: [1000, "Accounts on the two runners"],
  few: [20, "Accounts in the second trial of takeovers"],
  starts: [200, "Accounts that a runner starts in a second"],
  rest: [5, "Seconds without a move after which the accounts count as settled"],
  quiet: [45, "Seconds of the idle stretch; each account has a heartbeat in 42"],
  rate: [50, "Questions a second in the light load"],
  samples: [2000, "Questions in the light load"],
  messages: [20_000, "Messages in the heavy load"],
  rounds: [3, "Takeovers of each kind"],
} as const;

export type Settings = Sizes<typeof SIZES>;
