/** Keeps a session in the mode in which its agent asks before it runs a tool. */
import type { SessionConfigOption, SessionUpdate } from "@agentclientprotocol/sdk";
import { Effect } from "effect";
import type { TurnError } from "../backend.ts";
import type { Connection, Session } from "./connection.ts";
import * as Faults from "./faults.ts";

export interface Mode {
  /** Absent if the agent has no modes. */
  readonly id: string | undefined;
  /** Takes note of an update, and gives whether the agent has moved to a mode that may not ask. */
  readonly leavesMode: (update: SessionUpdate) => boolean;
}

/** The mode in which agents only plan. They enter it by themselves, or start in it if their settings say so. */
export const PLANNING = "plan";

type Selector = Extract<SessionConfigOption, { type: "select" }>;

const selectorIn = (options: Session["configOptions"]): Selector | undefined =>
  options?.find(
    (option): option is Selector => option.type === "select" && (option.category ?? option.id) === "mode",
  );

const valuesOf = ({ options }: Selector): ReadonlyArray<string> =>
  options.flatMap((entry) => ("group" in entry ? entry.options : [entry])).map(({ value }) => value);

const modeAfter = (update: SessionUpdate): string | undefined => {
  if (update.sessionUpdate === "current_mode_update") return update.currentModeId;
  if (update.sessionUpdate !== "config_option_update") return undefined;
  return selectorIn(update.configOptions)?.currentValue;
};

/** Sets the mode before every turn, whatever the agent reports, because it may have been reset or changed. */
export const enterMode = Effect.fnUntraced(function* (
  connection: Connection,
  session: Session,
  named: string | undefined,
): Effect.fn.Return<Mode, TurnError> {
  const { sessionId, modes, configOptions } = session;
  const selector = selectorIn(configOptions);
  const selectable = selector ? valuesOf(selector) : [];
  const offered = [...new Set([...selectable, ...(modes?.availableModes.map(({ id }) => id) ?? [])])];
  const current = session.reportedMode ?? selector?.currentValue ?? modes?.currentModeId;
  const asking = connection.traits.askingModes(current);
  // A session in plan mode stays there, because any other mode would allow more.
  const wanted = current === PLANNING ? [PLANNING, ...asking] : asking;
  const id = named ?? wanted.find((mode) => offered.includes(mode));
  const leavesMode: Mode["leavesMode"] = (update) => {
    const mode = modeAfter(update);
    if (mode === undefined) return false;
    const isLeft = ![id, PLANNING, ...asking].includes(mode);
    if (!isLeft) session.reportedMode = mode;
    return isLeft;
  };
  if (id === undefined) return offered.length > 0 ? yield* Faults.noAskingMode(offered) : { id, leavesMode };
  if (!offered.includes(id)) return yield* Faults.noSuchMode(id, offered);

  const setting =
    selector && selectable.includes(id)
      ? Effect.map(
          connection.request("session/set_config_option", { sessionId, configId: selector.id, value: id }),
          (reply) => selectorIn(reply.configOptions)?.currentValue === id,
        )
      : Effect.as(connection.request("session/set_mode", { sessionId, modeId: id }), true);
  const isSet = yield* Effect.catchTag(setting, "AgentErrorReply", ({ said }) =>
    Faults.modeNotSet(id, `its mode could not be set: ${said}`),
  );
  return isSet ? { id, leavesMode } : yield* Faults.modeNotSet(id, "it stayed in another mode");
});
