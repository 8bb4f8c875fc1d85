/** One stretch of an agent's work, from a prompt or from its own first word until it falls silent. */
import { withCure } from "@crumble/gateway/advice";
import type { Attachment } from "@crumble/gateway/adapter";
import { isNothingToReport } from "@crumble/gateway/bots";
import { Signal } from "@crumble/gateway/support/signal";
import { Deferred, Effect, type Scope, Semaphore } from "effect";
import { type TurnContext, TurnError } from "../backend.ts";
import { Answer } from "./answer.ts";
import type { Workspace } from "./child.ts";
import { imagesNamedIn, sendFile } from "./outgoing-files.ts";
import { asCode } from "../as-code.ts";
import { branchOf } from "./workspace/worktrees.ts";

export class Episode {
  readonly answer = new Answer();
  /** The turn that it belongs to. One that nobody has prompted gets it a moment after it has begun. */
  readonly turn = Deferred.makeUnsafe<TurnContext>();
  /** Done when it is being ended, which turns down its open requests. */
  readonly stopping = Deferred.makeUnsafe<void>();
  /** Fails when it has to be ended against the agent's will. */
  readonly broken = Deferred.makeUnsafe<never, TurnError>();
  /** Notified whenever the agent has sent something, or has been given a reply. */
  readonly changed = new Signal();
  /** What the agent is to be told as soon as it has stopped, such as the reason for a rejection. */
  readonly followUps: Array<string> = [];
  /** Further prompts that have joined the running one. Each waits for its reply. */
  readonly joined: Array<Effect.Effect<unknown>> = [];
  readonly isPrompted: boolean;
  openRequests = 0;
  wasRejected = false;
  hasSentFile = false;
  /** The agent has said that this turn of its own is over. */
  isOver = false;
  readonly #saving = Semaphore.makeUnsafe(1);

  constructor({ isPrompted }: { readonly isPrompted: boolean }) {
    this.isPrompted = isPrompted;
  }

  /** Runs something that the agent waits for, such as a request for approval. It gives `orElse` if the episode is ended first. */
  serve<A, E>(
    reply: (turn: TurnContext) => Effect.Effect<A, E>,
    orElse: Effect.Effect<A, E>,
  ): Effect.Effect<A, E> {
    const count = (change: number): Effect.Effect<void> =>
      Effect.sync(() => {
        this.openRequests += change;
        this.changed.notify();
      });
    return Effect.acquireUseRelease(
      count(1),
      () =>
        Effect.raceFirst(
          Effect.andThen(Deferred.await(this.stopping), orElse),
          Effect.flatMap(Deferred.await(this.turn), reply),
        ),
      () => count(-1),
    );
  }

  /** Brings the transcript up to date, and sends the files that the agent's messages have held. */
  save(turn: TurnContext): Effect.Effect<void> {
    return Effect.gen({ self: this }, function* () {
      const steps = this.answer.takeUnsavedSteps();
      if (steps.size > 0) yield* turn.saveSteps(steps);
      for (const file of this.answer.files.splice(0)) yield* this.#sendOrNote(turn, file);
    }).pipe(Effect.uninterruptible, this.#saving.withPermit);
  }

  /** Makes it the work of this turn until the scope closes, and saves its steps as they come. */
  attach(turn: TurnContext): Effect.Effect<void, never, Scope.Scope> {
    return Effect.gen({ self: this }, function* () {
      const { answer } = this;
      turn.exposeProgress(() => answer.progress);
      yield* Effect.addFinalizer(() =>
        Effect.andThen(Deferred.succeed(this.stopping, undefined), this.save(turn)),
      );
      const isDue = (): boolean => answer.hasUnsavedSteps || answer.files.length > 0;
      yield* Effect.forkScoped(Effect.forever(Effect.andThen(this.changed.until(isDue), this.save(turn))));
      yield* Deferred.succeed(this.turn, turn);
    });
  }

  /** The answer, once the agent has ended its work. `ifSilent` stands in for one that has no words. */
  conclude(turn: TurnContext, workspace: Workspace, ifSilent: string): Effect.Effect<string> {
    return Effect.gen({ self: this }, function* () {
      const { said, notes } = this.answer;
      for (const file of yield* imagesNamedIn(said, workspace)) yield* this.#sendOrNote(turn, file);
      if (said === "" && notes.size === 0) {
        if (ifSilent === "") return "";
        notes.add(this.hasSentFile ? "The agent ended its turn with a file." : ifSilent);
      }
      const branch = !isNothingToReport(said) && (yield* branchOf(workspace));
      if (branch) notes.add(`On the branch ${asCode(branch)}.`);
      return [said, ...[...notes].map((note) => `(${note})`)].filter(Boolean).join("\n\n");
    });
  }

  /** Adds what the agent had said before it failed. */
  explain({ message, parts }: TurnError): TurnError {
    const { notes, said } = this.answer;
    const cure = [...parts, ...[...notes].map((note) => ` ${note}`)];
    return new TurnError({ message, ...withCure(cure), partial: said || undefined });
  }

  #sendOrNote(turn: TurnContext, file: Attachment): Effect.Effect<void> {
    return Effect.match(sendFile(turn, file), {
      onSuccess: () => void (this.hasSentFile = true),
      onFailure: ({ advice }) =>
        void this.answer.notes.add(`The answer held ${asCode(file.name)}. ${advice}`),
    });
  }
}
