/** Asks the owner before something runs. Requests live in memory, so a restart ends them with their turns. */
import { randomInt } from "node:crypto";
import { Context, Deferred, Effect, Exit, FiberSet, Layer } from "effect";
import { type Button, ChatAdapter } from "../adapter.ts";
import type { ApprovalRequest } from "../bots.ts";
import { type Channel, type Chat, ownerDm } from "../chat.ts";
import { Access } from "../connection/access.ts";
import { Waits } from "../connection/waits.ts";
import { Attempts } from "../delivery/attempts.ts";
import { Backoff } from "../delivery/backoff.ts";
import { Delivery } from "../delivery/delivery.ts";
import { APPROVAL_LIFETIME } from "../limits.ts";
import type { Asking, Stopped } from "../store/receipt.ts";
import { timeoutAwake } from "../support/time.ts";
import { approvalText, type Verdict, verdictText, withheldText } from "../text/approval-text.ts";
import { split } from "../text/split.ts";

export interface OpenRequest {
  readonly code: string;
  readonly receipt: Asking;
  readonly request: ApprovalRequest;
  /** A room may not see what a `tool` would run. A `message` is the owner's own, and was written there. */
  readonly subject: "tool" | "message";
  readonly verdict: Deferred.Deferred<Verdict>;
  shown?: { readonly chat: Channel; readonly messageId: string; readonly text: string };
}

const LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ";
const DIGITS = "23456789";
/** Room to add the verdict to the request's last message. */
const VERDICT_ROOM = 40;

/** Letters and digits alternate, so that no word of a sentence is taken for a code. */
const newCode = (): string =>
  [LETTERS, DIGITS, LETTERS, DIGITS, LETTERS, DIGITS].map((set) => set[randomInt(set.length)]).join("");

const make = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const access = yield* Access;
  const attempts = yield* Attempts;
  const delivery = yield* Delivery;
  const waits = yield* Waits;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();
  const open = new Map<string, OpenRequest>();

  const show = Effect.fnUntraced(function* (entry: OpenRequest, chat: Chat): Effect.fn.Return<void, Stopped> {
    const { code, receipt, request } = entry;
    const isWithheld = entry.subject === "tool" && !chat.isDirectMessage;
    const canShow = isWithheld && adapter.privateResponseLength !== undefined;
    const whole = isWithheld
      ? withheldText(receipt.botId, request, code, canShow)
      : approvalText(receipt.botId, request, code);
    const buttons: Array<Button> = [
      { label: "Allow", value: `allow ${code}`, style: "positive" },
      { label: "Reject", value: `reject ${code}`, style: "negative" },
    ];
    if (canShow) buttons.push({ label: "Show", value: `show ${code}`, style: "neutral" });
    const parts = split(whole, Math.max(64, adapter.maxMessageLength - VERDICT_ROOM));
    for (const [index, text] of parts.entries()) {
      const isLast = index === parts.length - 1;
      const sent = yield* delivery.tell(
        receipt,
        { key: `${code} ${index}`, text, ...(isLast && { buttons }) },
        chat,
      );
      if (isLast) entry.shown = { ...sent, text };
    }
  });

  /** If this fails, pressing a button says that the request is over. */
  const removeButtons = ({ receipt, shown }: OpenRequest, verdict: Verdict): Effect.Effect<void> => {
    if (!shown) return Effect.void;
    const { chat, messageId } = shown;
    const closed = {
      channelId: chat.channelId,
      messageId,
      text: `${shown.text}\n**${verdictText[verdict]}**`,
    };
    return Effect.ignore(
      attempts.untilDone(
        { ...receipt, chat },
        new Backoff({ isStored: false }),
        ({ connection: { edit }, call }) => (edit ? call(() => edit(closed)) : Effect.void),
      ),
    );
  };

  return {
    /** Gives whether the owner allows it. No answer in time, and no way to ask, both mean no. */
    ask: (
      receipt: Asking,
      subject: OpenRequest["subject"],
      request: ApprovalRequest,
    ): Effect.Effect<boolean> =>
      Effect.suspend(() => {
        const entry: OpenRequest = {
          code: newCode(),
          receipt,
          request,
          subject,
          verdict: Deferred.makeUnsafe(),
        };
        open.set(entry.code, entry);
        const stopWaiting = waits.begin(receipt.id, "approval");
        const here = show(entry, receipt.chat);
        const prefersDm = access.config().allowDirectMessages && !receipt.chat.isDirectMessage;
        const cannotAsk = Effect.matchEffect(
          prefersDm ? Effect.catch(show(entry, ownerDm), () => here) : here,
          {
            onSuccess: () => Effect.never,
            onFailure: ({ reason }) =>
              Effect.as(
                Effect.logWarning(`The owner could not be asked, so the answer is no: ${reason}`),
                "expired" as const,
              ),
          },
        );
        return Effect.raceFirst(Deferred.await(entry.verdict), cannotAsk).pipe(
          timeoutAwake(APPROVAL_LIFETIME, () => Effect.succeed<Verdict>("expired")),
          Effect.onExit((exit) =>
            Effect.sync(() => {
              open.delete(entry.code);
              stopWaiting();
              fork(removeButtons(entry, Exit.isSuccess(exit) ? exit.value : "withdrawn"));
            }),
          ),
          Effect.map((verdict) => verdict === "allowed"),
        );
      }),
    isAsking: ({ id }: Asking): boolean => open.values().some((entry) => entry.receipt.id === id),
    find: (code: string): OpenRequest | undefined => open.get(code),
  };
});

export class Approvals extends Context.Service<Approvals>()("crumble/Approvals", { make }) {
  static readonly layer = Layer.effect(this, make);
}
