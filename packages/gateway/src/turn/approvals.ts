/** Asks the owner before something runs. Requests live in memory, so a restart expires them with their turns. */
import { randomInt } from "node:crypto";
import { Clock, Deferred, Effect, FiberSet, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import { type Button, ChatAdapter, type GatewayMessage } from "../adapter.ts";
import type { Attempts } from "../delivery/attempts.ts";
import type { Recovery } from "../connection/recovery.ts";
import { timeoutAwake } from "../support/time.ts";
import type { ApprovalRequest } from "../bots.ts";
import type { Delivery } from "../delivery/delivery.ts";
import { APPROVAL_LIFETIME, LATE_INPUT } from "../limits.ts";
import { OWNER_DM, type Receipt, type Stopped } from "../store/receipt.ts";
import { split } from "../text/split.ts";
import { approvalText, privateText, type Verdict, verdictText, withheldText } from "../text/approval-text.ts";
import type { Control } from "../intake/control.ts";

export interface Approvals {
  /** Whether the owner allows it. No answer in time, and no way to ask, both mean no. */
  readonly ask: (receipt: Receipt, request: ApprovalRequest) => Effect.Effect<boolean>;
  /** The same for the owner's own message, which the room that it was written in may see. */
  readonly confirm: Approvals["ask"];
  readonly isAsking: (receipt: Receipt) => boolean;
  /** For messages of the owner only. */
  readonly recognise: (message: GatewayMessage) => Control | undefined;
}

interface Open {
  readonly receipt: Receipt;
  readonly request: ApprovalRequest;
  /** A room may not see what it says. */
  readonly isPrivate: boolean;
  readonly verdict: Deferred.Deferred<Verdict>;
  /** The message that answers it, from before that is committed. */
  claimedBy?: GatewayMessage | undefined;
  shown?: { readonly where: Receipt; readonly messageId: string; readonly text: string };
}

const OVER = "That request has expired, or has been answered already.";
const LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ";
const DIGITS = "23456789";
/** Letters and digits alternate, so that no sentence is taken for a reply. */
const REPLY = /^`?(allow|reject|show)\s+((?:[a-z]\d){3})`?\.?$/i;
/** Room to add the verdict to the request's last message. */
const VERDICT_ROOM = 40;

const newCode = (): string =>
  [LETTERS, DIGITS, LETTERS, DIGITS, LETTERS, DIGITS].map((set) => set[randomInt(set.length)]).join("");

export const make = Effect.fnUntraced(function* (
  access: Access,
  attempts: Attempts,
  delivery: Delivery,
  recovery: Recovery,
): Effect.fn.Return<Approvals, never, ChatAdapter | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const clock = yield* Clock.Clock;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();
  const open = new Map<string, Open>();

  const show = Effect.fnUntraced(function* (
    entry: Open,
    where: Receipt,
    code: string,
  ): Effect.fn.Return<void, Stopped> {
    const { receipt, request } = entry;
    const isWithheld = entry.isPrivate && !where.isDirectMessage;
    const canShow = isWithheld && adapter.privateResponseLength !== undefined;
    const parts = split(
      isWithheld ? withheldText(receipt, request, code, canShow) : approvalText(receipt, request, code),
      Math.max(64, adapter.maxMessageLength - VERDICT_ROOM),
    );
    for (const [index, text] of parts.entries()) {
      const key = `${code} ${index}`;
      if (index < parts.length - 1) yield* delivery.tell(where, { key, text });
      else {
        const buttons: Array<Button> = [
          { label: "Allow", value: `allow ${code}`, style: "positive" },
          { label: "Reject", value: `reject ${code}`, style: "negative" },
        ];
        if (canShow) buttons.push({ label: "Show", value: `show ${code}`, style: "neutral" });
        const { channelId, messageId } = yield* delivery.tell(where, { key, text, buttons });
        entry.shown = { where: { ...where, channelId }, messageId, text };
      }
    }
  });

  /** Takes the buttons away. If that fails, pressing one says that the request is over. */
  const close = ({ shown }: Open, verdict: Verdict): Effect.Effect<void> => {
    if (!shown) return Effect.void;
    const { where, messageId } = shown;
    const closed = {
      channelId: where.channelId,
      messageId,
      text: `${shown.text}\n**${verdictText[verdict]}**`,
    };
    return Effect.ignore(
      attempts.persevere(where, recovery.backoff(), ({ connection: { edit }, call }) =>
        edit ? call(() => edit(closed)) : Effect.void,
      ),
    );
  };

  const ask = (receipt: Receipt, request: ApprovalRequest, isPrivate: boolean): Effect.Effect<boolean> =>
    Effect.suspend(() => {
      const code = newCode();
      const entry: Open = { receipt, request, isPrivate, verdict: Deferred.makeUnsafe() };
      open.set(code, entry);
      const here = show(entry, receipt, code);
      const dm = { ...receipt, channelId: OWNER_DM, parentChannelId: null, isDirectMessage: true };
      const showing =
        access.config.allowDirectMessages && !receipt.isDirectMessage
          ? Effect.catch(show(entry, dm, code), () => here)
          : here;
      const unaskable = Effect.flatMap(Effect.flip(Effect.andThen(showing, Effect.never)), ({ reason }) =>
        Effect.as(
          Effect.logWarning(`The owner could not be asked, so the answer is no: ${reason}`),
          "expired" as const,
        ),
      );
      return Effect.raceFirst(Deferred.await(entry.verdict), unaskable).pipe(
        timeoutAwake(APPROVAL_LIFETIME, () => Effect.succeed<Verdict>("expired")),
        Effect.onExit((exit) =>
          Effect.sync(() => {
            open.delete(code);
            fork(close(entry, exit._tag === "Success" ? exit.value : "withdrawn"));
          }),
        ),
        Effect.map((verdict) => verdict === "allowed"),
      );
    });

  const reply = (message: GatewayMessage, code: string, verdict: Verdict): Control => ({
    name: "an approval",
    commit: () =>
      Effect.sync(() => {
        const entry = open.get(code);
        const isOpen = entry?.receipt.ownerId === message.senderId;
        const isStale =
          message.isBacklog && (message.sentAt ?? Infinity) < clock.currentTimeMillisUnsafe() - LATE_INPUT;
        if (isOpen && isStale && verdict === "allowed")
          return { text: "That answer reached me late. Give it again if it still holds." };
        if (!isOpen || (entry.claimedBy ??= message) !== message) return { text: OVER };
        return { text: verdictText[verdict], after: Effect.asVoid(Deferred.succeed(entry.verdict, verdict)) };
      }),
    unrecorded: Effect.sync(() => {
      const entry = open.get(code);
      if (entry?.claimedBy === message) entry.claimedBy = undefined;
    }),
  });

  const reveal = ({ senderId }: GatewayMessage, code: string): Control => ({
    name: "an approval",
    commit: (_, inChat) =>
      Effect.sync(() => {
        const entry = open.get(code);
        if (entry?.receipt.ownerId !== senderId) return { text: OVER };
        const isPrivate = !inChat && adapter.privateResponseLength !== undefined;
        return {
          text: isPrivate ? privateText(entry.request, adapter) : "Only the Show button can show that.",
        };
      }),
  });

  return {
    ask: (receipt, request) => ask(receipt, request, true),
    confirm: (receipt, request) => ask(receipt, request, false),
    isAsking: ({ id }) => open.values().some((entry) => entry.receipt.id === id),
    recognise: (message) => {
      const [, word, code] = REPLY.exec((message.routingText ?? message.text).trim()) ?? [];
      if (!word || !code) return undefined;
      if (word.toLowerCase() === "show")
        return open.has(code.toUpperCase()) ? reveal(message, code.toUpperCase()) : undefined;
      return reply(message, code.toUpperCase(), word.toLowerCase() === "allow" ? "allowed" : "rejected");
    },
  };
});
