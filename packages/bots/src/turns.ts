/** Runs each request once: record the question, wait for the destination, ask the back end, record the outcome. */
import { type BotInput, type Bots, BotsError, type Owner, type Progress } from "@crumble/gateway/bots";
import { Lanes, type Ticket } from "@crumble/gateway/lanes";
import { insist, type StoreError } from "@crumble/gateway/store-error";
import { Deferred, Effect, Exit, FiberSet, type Scope } from "effect";
import { type Backend, type TurnContext, TurnError } from "./backend.ts";
import { BotStore, type Outcome, type StoredTurn } from "./bot-store.ts";
import { makeRecentHistory } from "./recent-history.ts";

interface Running {
  readonly recorded: Deferred.Deferred<string, BotsError>;
  readonly cancelled: Deferred.Deferred<Outcome>;
  readonly finished: Deferred.Deferred<Outcome, BotsError>;
  /** That of the latest `submit`: an earlier one may belong to an adapter that has since been restarted. */
  owner: Owner | undefined;
  readProgress: (() => Progress | undefined) | undefined;
}

const CANCELLED: Outcome = { state: "cancelled", answer: null, advice: null };
const BOT_GONE = "This bot has been disabled or removed.";
const CUT_OFF = "The server stopped before the answer came. Send the message again.";
const WORK_CUT_OFF =
  "Its work was cut off when the server stopped, and may be partly done. It has not been run again: check what was done, then tell it how to go on.";

const notWanted = new TurnError({
  message: "the owner did not confirm it",
  advice: "You did not confirm that message, so it did not run.",
  isUnwanted: true,
});

const failed = (advice: string): Outcome => ({ state: "failed", answer: null, advice });

const cutOffOutcome = ({ hasBegun }: StoredTurn): Outcome => failed(hasBegun ? WORK_CUT_OFF : CUT_OFF);

const unavailable = ({ message }: Pick<StoreError, "message">): BotsError =>
  new BotsError({ reason: "unavailable", message });

/** Waiting does not mend a row that cannot be read. */
const notFound = (error: StoreError): BotsError =>
  error.reason === "unreadable"
    ? new BotsError({ reason: "failed", message: error.message, advice: "Its stored turn cannot be read." })
    : unavailable(error);

const toAnswer = ({ state, answer, advice }: Outcome): Effect.Effect<string, BotsError> => {
  if (answer !== null) return Effect.succeed(answer);
  return Effect.fail(
    state === "cancelled"
      ? new BotsError({ reason: "cancelled", message: "The turn was cancelled." })
      : new BotsError({
          reason: "failed",
          message: advice ?? "The turn failed.",
          advice: advice ?? undefined,
        }),
  );
};

const inputOf = (turn: StoredTurn, files?: BotInput["files"]): BotInput => ({
  requestId: turn.requestId,
  botId: turn.botId,
  text: turn.question,
  author: turn.author,
  destination: { adapterId: turn.adapterId, channelId: turn.channelId },
  conversation: turn.conversation || undefined,
  files,
});

/** The transcript holds no images, so a turn with files can be taken up only by a `submit` that brings them. */
const canRunAgain = (earlier: StoredTurn, { files = [] }: BotInput): boolean =>
  !earlier.hasBegun && earlier.files.length === files.length;

/** A defect's message could quote anything, so only its kind and place are kept. */
const fromDefect = (defect: unknown): TurnError =>
  new TurnError({
    message:
      defect instanceof Error ? `${defect.name}${defect.stack?.split(defect.message)[1] ?? ""}` : "defect",
    advice: "Something went wrong inside crumble-gateway. Its log says where.",
  });

/** `backendOf` gives the back end of an enabled bot. Closing the scope leaves running turns open. */
export const makeTurns = Effect.fnUntraced(function* (
  backendOf: (botId: string) => Backend | undefined,
): Effect.fn.Return<Omit<Bots["Service"], "list">, StoreError, BotStore | Scope.Scope> {
  const store = yield* BotStore;
  const fork = yield* FiberSet.makeRuntime().pipe(Effect.withTracerEnabled(false));
  const history = makeRecentHistory(store);
  const lanes = new Lanes();
  const running = new Map<string, Running>();

  // No receipt will take these up again, and asking for their outcome must not run them either.
  const cutOff = new Map((yield* store.openWebTurns).map((turn) => [turn.requestId, cutOffOutcome(turn)]));
  const recordCutOff = Effect.forEach(cutOff, (entry) => store.finish(...entry), {
    concurrency: "unbounded",
  });
  // Awaited, so that no transcript shows them as open, but a full disk must not keep the server from starting.
  yield* Effect.catch(recordCutOff, () => Effect.sync(() => fork(insist(recordCutOff))));

  const contextOf = (input: BotInput, turn: Running): TurnContext => ({
    input,
    history: (chars) => history.read(input, chars),
    approve:
      turn.owner &&
      ((request) => Effect.suspend(() => turn.owner?.approve(request) ?? Effect.succeed(false))),
    exposeProgress: (read) => void (turn.readProgress = read),
    explainDelay: (text) => Effect.suspend(() => turn.owner?.explainDelay?.(text) ?? Effect.void),
    ensureWanted: Effect.flatMap(
      Effect.suspend(() => turn.owner?.stillWanted ?? Effect.succeed(true)),
      (isWanted) => (isWanted ? Effect.void : notWanted),
    ),
    begin: Effect.suspend(() => insist(store.markBegun(input.requestId))),
  });

  const ask = (input: BotInput, turn: Running): Effect.Effect<Outcome> =>
    // Looked up once the turn is reached, so that one which waited uses the newest settings and key.
    Effect.suspend(
      () =>
        backendOf(input.botId)?.run(contextOf(input, turn)) ??
        new TurnError({ message: BOT_GONE, advice: BOT_GONE }),
    ).pipe(
      Effect.catchDefect((defect) => fromDefect(defect)),
      Effect.matchEffect({
        onSuccess: (answer) => Effect.succeed<Outcome>({ state: "answered", answer, advice: null }),
        onFailure: ({ message, advice }) =>
          Effect.as(Effect.logWarning(`The bot "${input.botId}" gave no answer: ${message}`), failed(advice)),
      }),
    );

  const run = Effect.fnUntraced(function* (
    input: BotInput,
    turn: Running,
    ticket: Ticket,
  ): Effect.fn.Return<Outcome, BotsError> {
    const earlier = yield* Effect.mapError(store.find(input.requestId), notFound);
    if (!earlier && !backendOf(input.botId)) {
      const message = `There is no enabled bot "${input.botId}".`;
      return yield* new BotsError({ reason: "unknown-bot", message, advice: BOT_GONE });
    }
    // Only the gateway names an owner. Its receipt holds the question, and its next commit will carry our writes.
    const isCarried = turn.owner !== undefined;
    if (!earlier) yield* isCarried ? store.openSoon(input) : Effect.mapError(store.open(input), unavailable);
    yield* Deferred.succeed(turn.recorded, input.requestId);
    if (earlier && earlier.state !== "open") return earlier;
    const outcome =
      earlier && !canRunAgain(earlier, input)
        ? cutOffOutcome(earlier)
        : yield* Effect.raceFirst(
            Deferred.await(turn.cancelled),
            Effect.andThen(ticket.wait, ask(earlier ? inputOf(earlier, input.files) : input, turn)),
          );
    if (outcome.answer !== null) history.add(earlier ? inputOf(earlier, input.files) : input, outcome.answer);
    yield* store.finishSoon(input.requestId, outcome);
    if (isCarried && outcome.state === "answered") yield* Deferred.succeed(turn.finished, outcome);
    yield* insist(store.flush);
    return outcome;
  });

  const start = (input: BotInput, owner?: Owner): Running => {
    const { requestId, botId, destination } = input;
    const started = running.get(requestId);
    if (started) {
      started.owner = owner ?? started.owner;
      return started;
    }
    const turn: Running = {
      recorded: Deferred.makeUnsafe(),
      cancelled: Deferred.makeUnsafe(),
      finished: Deferred.makeUnsafe(),
      owner,
      readProgress: undefined,
    };
    running.set(requestId, turn);
    const ticket = lanes.join(JSON.stringify([botId, destination.adapterId, destination.channelId]));
    fork(run(input, turn, ticket)).addObserver((exit) => {
      running.delete(requestId);
      ticket.leave();
      const result = Exit.hasInterrupts(exit)
        ? Exit.fail(unavailable({ message: "The bots are stopping." }))
        : exit;
      if (Exit.isFailure(result)) Deferred.doneUnsafe(turn.recorded, Exit.failCause(result.cause));
      Deferred.doneUnsafe(turn.finished, result);
    });
    return turn;
  };

  const outcomeOf = Effect.fnUntraced(function* (requestId: string): Effect.fn.Return<Outcome, BotsError> {
    const ended = cutOff.get(requestId);
    if (ended) return ended;
    const turn = running.get(requestId);
    if (turn) return yield* Deferred.await(turn.finished);
    const stored = yield* Effect.mapError(store.find(requestId), notFound);
    if (!stored) return failed("The bot has no record of this message. Send it again.");
    return stored.state === "open" ? yield* Deferred.await(start(inputOf(stored)).finished) : stored;
  });

  const cancel = Effect.fnUntraced(function* (requestId: string): Effect.fn.Return<void, BotsError> {
    const turn = running.get(requestId);
    if (!turn) return yield* Effect.mapError(store.finish(requestId, CANCELLED), unavailable);
    yield* Deferred.succeed(turn.cancelled, CANCELLED);
    yield* Effect.catchIf(
      Deferred.await(turn.finished),
      (error) => error.reason === "unknown-bot",
      () => Effect.void,
    );
  });

  return {
    submit: (input, owner) => Effect.suspend(() => Deferred.await(start(input, owner).recorded)),
    answer: (submissionId) => Effect.flatMap(outcomeOf(submissionId), toAnswer),
    progress: (submissionId) => Effect.sync(() => running.get(submissionId)?.readProgress?.()),
    cancel,
  };
});
