/** Tries an agent in a process of its own, without touching any conversation's session. */
import type { Database } from "@crumble/gateway/store/database";
import type { Check } from "@crumble/gateway/inspection";
import { failed, ok, warning } from "@crumble/gateway/support/checks";
import { Effect, Result, type Scope } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { AgentKeys } from "../agent-keys.ts";
import type { Backend, TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import { makeChatChoices } from "../chat-choices.ts";
import * as Agents from "./agents.ts";
import { folderOf } from "./child.ts";
import { connect } from "./connection.ts";
import { ensureConsent } from "./consent.ts";
import * as Faults from "./faults.ts";
import { Fence, fenceFor, testFence } from "./fence.ts";
import * as SessionStore from "./session-store.ts";
import { newSession } from "./sessions.ts";
import { enterMode, PLANNING, useModel } from "./settings.ts";

/** Someone is watching the page, so a trial does not wait for the folder. */
export const trialBackend = Effect.fnUntraced(function* (
  config: AcpConfig,
  keys: AgentKeys = {},
): Effect.fn.Return<Backend, TurnError, Scope.Scope | Database | SqlClient> {
  if (Agents.folders.isBusy(yield* folderOf(config))) return yield* Faults.folderBusy;
  const store = yield* SessionStore.make;
  const unsaved = {
    ...store,
    find: () => Effect.undefined,
    save: () => Effect.void,
    saveStatus: () => Effect.void,
  };
  const agents = yield* Agents.make(unsaved, yield* makeChatChoices);
  yield* agents.configure([{ ...config, keys }]);
  return agents;
});

const fenceCheck: (fence: Fence) => Check = Fence.$match({
  Built: () => ok("Fence", "It runs fenced in, by bubblewrap."),
  SwitchedOff: () =>
    warning(
      "Fence",
      "It is switched off, so the agent can read the gateway's secrets. To get one, remove the bot's `fence: false`.",
    ),
  Impossible: ({ reason }) =>
    warning(
      "Fence",
      `It runs without one, as you have allowed, and can read the gateway's secrets. ${reason}`,
    ),
});

const UNTRUSTED =
  "It does not trust the working folder, so it cannot send files or use any MCP server. Trust also loads the repository's own settings.";

const modeCheck = (id: string | undefined, configured: string | undefined): Check => {
  if (id === undefined)
    return warning("Mode", "It has no modes, so its own settings decide whether it asks first.");
  if (configured) return ok("Mode", `${id}, as configured.`);
  return ok("Mode", id === PLANNING ? `${id}, as its own settings say.` : `${id}, its asking mode.`);
};

/** Goes as far as a turn would, but gives no prompt: nothing runs and nothing is spent. */
export const checkAgent = Effect.fnUntraced(function* (
  config: AcpConfig,
  keys: AgentKeys = {},
): Effect.fn.Return<ReadonlyArray<Check>, never, Database | SqlClient> {
  const store = yield* SessionStore.make;
  const checks: Array<Check> = [];
  const step = <A, R>(name: string, work: Effect.Effect<A, TurnError, R>): Effect.Effect<A, TurnError, R> =>
    Effect.tapError(work, ({ advice, cure, message }) => {
      checks.push({ ...failed(name, advice), advice: cure });
      return Effect.logWarning(`A check of the bot "${config.id}" failed: ${message}`);
    });

  yield* Effect.gen(function* () {
    const folder = yield* step("Folder", folderOf(config));
    checks.push(ok("Folder", folder));
    const fence = yield* step("Fence", Effect.tap(fenceFor(config, folder), testFence));
    yield* step("Fence", ensureConsent(config, { folder, fence }, store, {}));
    checks.push(fenceCheck(fence));
    const connection = yield* step("Command", connect({ ...config, keys }, { folder, fence }));
    const info = connection.agent.agentInfo;
    checks.push(ok("Command", `${info ? `${info.name} ${info.version}` : config.command[0]} starts.`));
    const session = yield* step("Session", newSession(connection));
    checks.push(ok("Session", "It opens one, and asks for no login."));
    yield* step("Model", useModel(connection, session, config.model));
    if (config.model) checks.push(ok("Model", `${session.selector("model")?.current}, as configured.`));
    const mode = yield* step("Mode", enterMode(connection, session, config.mode));
    checks.push(modeCheck(mode.id, config.mode));
    const { trust } = connection.traits;
    if (trust && Result.isFailure(yield* Effect.result(enterMode(connection, session, trust.mode))))
      checks.push(warning("Trust", `${UNTRUSTED} ${trust.howToGrant}`));
  }).pipe(Effect.scoped, Effect.ignore);
  return checks;
});
