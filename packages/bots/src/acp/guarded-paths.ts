import { Context, Effect } from "effect";

/** Full paths. One that is missing is made as an empty folder, so that no agent can make it first. */
export interface Guarded {
  /** Folders that look empty, but for the read-only paths within them. */
  readonly hidden: ReadonlyArray<string>;
  readonly readOnly: ReadonlyArray<string>;
}

/** What the host keeps from agents. It is read before each turn, since paths come and go. */
export const GuardedPaths: Context.Reference<Effect.Effect<Guarded>> = Context.Reference(
  "crumble/GuardedPaths",
  { defaultValue: (): Effect.Effect<Guarded> => Effect.succeed({ hidden: [], readOnly: [] }) },
);
