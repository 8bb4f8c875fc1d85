/** Tries an agent in a process of its own, which no conversation knows of. */
import type { Database } from "@crumble/gateway/store/database";
import type { Check } from "@crumble/gateway/inspection";
import { Effect, type Scope } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { Backend, TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import * as Agents from "./agents.ts";
import { folderOf } from "./child.ts";
import { connect } from "./connection.ts";
import { ensureConsent } from "./consent.ts";
import * as Faults from "./faults.ts";
import { Fence, fenceFor } from "./fence.ts";
import { enterMode, PLANNING } from "./modes.ts";
import * as SessionStore from "./session-store.ts";
import { newSession } from "./sessions.ts";

/** Someone is watching the page, so a trial does not wait for the folder. */
export const trialBackend = Effect.fnUntraced(function* (
  config: AcpConfig,
): Effect.fn.Return<Backend, TurnError, Scope.Scope | Database | SqlClient> {
  if (Agents.folders.isBusy(yield* folderOf(config))) return yield* Faults.folderBusy;
  const store = yield* SessionStore.make;
  const agents = yield* Agents.make({ ...store, find: () => Effect.undefined, save: () => Effect.void });
  yield* agents.configure([config]);
  return agents;
});

const fenceCheck: (fence: Fence) => Omit<Check, "name"> = Fence.$match({
  Built: () => ({ result: "ok", detail: "It runs fenced in, by bubblewrap." }) as const,
  SwitchedOff: () =>
    ({
      result: "warning",
      detail:
        "It is switched off, so the agent can read the gateway's secrets. To get one, remove the bot's `fence: false`.",
    }) as const,
  Impossible: ({ reason }) =>
    ({
      result: "warning",
      detail: `It runs without one, as you have allowed, and can read the gateway's secrets. ${reason}`,
    }) as const,
});

const modeCheck = (id: string | undefined, named: string | undefined): Omit<Check, "name"> => {
  if (id === undefined) {
    return {
      result: "warning",
      detail: "It has no modes, so its own settings decide whether it asks first.",
    };
  }
  if (named) return { result: "ok", detail: `${id}, as configured.` };
  return {
    result: "ok",
    detail: id === PLANNING ? `${id}, as its own settings say.` : `${id}, its asking mode.`,
  };
};

/** Goes as far as a turn would, but gives no prompt: nothing runs and nothing is spent. */
export const checkAgent = Effect.fnUntraced(function* (
  config: AcpConfig,
): Effect.fn.Return<ReadonlyArray<Check>, never, Database | SqlClient> {
  const store = yield* SessionStore.make;
  const checks: Array<Check> = [];
  const step = <A, R>(
    name: string,
    work: Effect.Effect<A, TurnError, R>,
    finding: (value: A) => Omit<Check, "name">,
  ): Effect.Effect<A, TurnError, R> =>
    work.pipe(
      Effect.tap((value) => Effect.sync(() => checks.push({ name, ...finding(value) }))),
      Effect.tapError(({ advice, message }) => {
        checks.push({ name, result: "failed", detail: advice });
        return Effect.logWarning(`A check of the bot "${config.id}" failed: ${message}`);
      }),
    );

  yield* Effect.gen(function* () {
    const folder = yield* step("Folder", folderOf(config), (detail) => ({ result: "ok", detail }));
    const allowed = Effect.tap(fenceFor(config, folder), (fence) =>
      ensureConsent(config, { folder, fence }, store, { exposeProgress: () => {} }),
    );
    const fence = yield* step("Fence", allowed, fenceCheck);
    const connection = yield* step(
      "Command",
      connect(config, { folder, fence }),
      ({ agent: { agentInfo } }) => ({
        result: "ok",
        detail: `${agentInfo ? `${agentInfo.name} ${agentInfo.version}` : config.command[0]} starts.`,
      }),
    );
    const session = yield* step("Session", newSession(connection), () => ({
      result: "ok",
      detail: "It opens one, and asks for no login.",
    }));
    yield* step("Mode", enterMode(connection, session, config.mode), ({ id }) => modeCheck(id, config.mode));
  }).pipe(Effect.scoped, Effect.ignore);
  return checks;
});
