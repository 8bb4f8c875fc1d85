/** What the gateway can ask of a connection. */
import type { GatewayConnection, OutboundMessage } from "@crumble/gateway/adapter";
import type { Presses } from "@crumble/gateway/support/presses";
import { uploadOf, withEmptyFileNote } from "@crumble/gateway/support/uploads";
import { Effect, Schema } from "effect";
import type { Client } from "./client.ts";
import { sendDocument } from "./documents.ts";
import { explain, Failure, isRefusedAs } from "./errors.ts";
import { withoutMentions } from "./html-writer.ts";
import { destinationOf, messageIdOf, numberOf } from "./ids.ts";
import { toKeyboard } from "./keyboard.ts";
import { literalHtml } from "./literal.ts";
import type { Counted, Pacer } from "./pacer.ts";
import { decoder, type Self } from "./payloads.ts";
import { toHtml } from "./render.ts";

const TYPING_MS = 5000;
const BAD_FORMATTING = /entit|\burl\b|too long|empty/i;

const decodeSent = decoder(Schema.Struct({ message_id: Schema.Int }));
const decodeFile = decoder(Schema.Struct({ file_path: Schema.String }));
const explained = Effect.mapError(explain);

type Write = (text: string, parse_mode?: "HTML") => Effect.Effect<unknown, Failure>;

/** Falls back to plain text when Telegram refuses the HTML. A refused message was not shown, so none repeats. */
const formatted = (text: string, write: Write, isLiteral = false): Effect.Effect<unknown, Failure> =>
  Effect.suspend(() => {
    const html = isLiteral ? literalHtml(text) : toHtml(text);
    const plainly = (): Effect.Effect<unknown, Failure> => write(withoutMentions(text));
    return html === undefined
      ? plainly()
      : Effect.catchIf(write(html, "HTML"), (failure) => isRefusedAs(failure, BAD_FORMATTING), plainly);
  });

const ignoreRefusal =
  (reason: RegExp) =>
  (request: Effect.Effect<unknown, Failure>): Effect.Effect<unknown, Failure> =>
    Effect.catchIf(
      request,
      (failure) => isRefusedAs(failure, reason),
      () => Effect.void,
    );

export const makeOutbound = (
  client: Client,
  self: Self,
  pacer: Pacer,
  counted: Counted,
  presses: Presses,
): Omit<GatewayConnection, "close"> => {
  const post = (message: OutboundMessage): Write => {
    const { channelId, replyTo, silent, buttons } = message;
    const message_id = numberOf(self.id, replyTo);
    const upload = uploadOf(message);
    const common = {
      ...destinationOf(channelId),
      disable_notification: silent,
      reply_parameters: message_id ? { message_id, allow_sending_without_reply: true } : undefined,
      reply_markup: buttons?.length ? { inline_keyboard: toKeyboard(buttons) } : undefined,
    };
    return (written, parse_mode) => {
      if (upload?.bytes.length)
        return sendDocument(client, upload, { ...common, caption: written, parse_mode });
      const text = upload ? withEmptyFileNote(written) : written;
      const link_preview_options = silent ? { is_disabled: true } : undefined;
      return client.call("sendMessage", { ...common, text, parse_mode, link_preview_options });
    };
  };

  return {
    send: Effect.fnUntraced(function* (message) {
      yield* pacer.turn(destinationOf(message.channelId).chat_id);
      const sent = yield* decodeSent(
        yield* counted(formatted(message.text, post(message), message.isLiteral)),
      );
      return messageIdOf(self.id, sent.message_id);
    }, explained),

    edit: Effect.fnUntraced(function* ({ channelId, messageId, text: markdown }) {
      const { chat_id } = destinationOf(channelId);
      const message_id = numberOf(self.id, messageId);
      if (!message_id)
        return yield* new Failure({ status: 400, description: "another bot sent that message" });
      yield* pacer.editTurn(chat_id);
      // Without `reply_markup`, an edit takes the buttons away.
      const target = { chat_id, message_id, link_preview_options: { is_disabled: true } };
      yield* formatted(markdown, (text, parse_mode) =>
        client.call("editMessageText", { ...target, text, parse_mode }),
      ).pipe(counted, ignoreRefusal(/not modified/i));
    }, explained),

    remove: ({ channelId, messageId }) => {
      const { chat_id } = destinationOf(channelId);
      const message_id = numberOf(self.id, messageId);
      if (!message_id) return Effect.void;
      return presses
        .awaitResponses({ channelId, messageId })
        .pipe(
          Effect.andThen(client.call("deleteMessage", { chat_id, message_id })),
          ignoreRefusal(/message to delete not found/i),
          explained,
        );
    },

    typing: {
      lasts: TYPING_MS,
      show: (channelId) =>
        explained(client.call("sendChatAction", { ...destinationOf(channelId), action: "typing" })),
    },

    // A file's address holds the token and expires, so `ref` is its ID and the address is asked for each time.
    download: Effect.fnUntraced(function* ({ file, ...reading }) {
      const found = yield* decodeFile(yield* client.call("getFile", { file_id: file.ref }));
      return yield* client.readFile(found.file_path, reading);
    }, explained),

    directChannel: Effect.succeed,
  };
};
