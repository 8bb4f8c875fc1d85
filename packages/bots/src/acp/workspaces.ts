/** Finds where an agent runs for a chat: its folder, its fence and, for a thread, its worktree. */
import type { BotChat } from "@crumble/gateway/bots";
import { Lanes } from "@crumble/gateway/support/lanes";
import { Clock, Effect, FiberSet } from "effect";
import type { TurnContext, TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import { folderOf, type Workspace } from "./child.ts";
import { ensureConsent } from "./consent.ts";
import { fenceFor } from "./fence.ts";
import type { Processes } from "./processes.ts";
import type { SessionStore } from "./session-store.ts";
import { tidyWorktrees, worktreeFor } from "./workspace/worktrees.ts";

const TIDY_EVERY_MS = 24 * 3_600_000;

export const makeWorkspaces = Effect.fnUntraced(function* (
  store: SessionStore,
  { isInUse, workspaceOf }: Processes,
) {
  const fork = yield* FiberSet.makeRuntime();
  /** By bot, so that turns which arrive together share one question about the fence. */
  const consentQueue = new Lanes();
  const fenceable = new Set<string>();
  const tidiedAt = new Map<string, number>();

  return Effect.fnUntraced(function* (
    config: AcpConfig,
    chat: BotChat,
    owner: Partial<Pick<TurnContext, "decide" | "exposeProgress">>,
  ): Effect.fn.Return<Workspace, TurnError> {
    const folder = yield* folderOf(config);
    const base = { folder, fence: yield* fenceFor(config, folder, fenceable) };
    const consent = ensureConsent(config, base, store, owner);
    yield* owner.decide ? consentQueue.run(config.id, consent) : consent;
    if (!config.worktrees || !chat.isThread) return base;
    const running = workspaceOf(chat);
    const known = running?.base?.folder === folder ? running.worktree : undefined;
    const worktree = yield* worktreeFor(base, chat.destination, known);
    const now = yield* Clock.currentTimeMillis;
    if (now - (tidiedAt.get(folder) ?? -Infinity) >= TIDY_EVERY_MS) {
      tidiedAt.set(folder, now);
      fork(tidyWorktrees(base, isInUse));
    }
    return { ...base, folder: worktree.folder, base, worktree };
  });
});
