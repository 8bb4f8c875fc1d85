import { Context, Effect } from "effect";
import type { Guarded } from "./fence-mounts.ts";

/** What the host keeps from agents. It is read before each turn, since paths come and go. */
export const GuardedPaths: Context.Reference<Effect.Effect<Guarded>> = Context.Reference(
  "crumble/GuardedPaths",
  { defaultValue: (): Effect.Effect<Guarded> => Effect.succeed({ hidden: [], readOnly: [] }) },
);
