/** Sends one message: without pings, under its nonce, and as a reply where that is possible. */
import type { OutboundMessage } from "@crumble/gateway/adapter";
import { Effect } from "effect";
import { channelPath } from "./channels.ts";
import type { DiscordClient, Failure } from "./client.ts";
import { decoder, Identified } from "./payloads.ts";

/** Left out, it would let everything ping. */
const NO_PINGS = { parse: [], replied_user: false };

const CODE = { unknownMessage: 10008, noHistoryPermission: 160002 };

const decodeSent = decoder(Identified, "answer");

const isAboutTheReply = (failure: Failure): boolean =>
  failure._tag === "Refused" &&
  (failure.code === CODE.noHistoryPermission ||
    failure.code === CODE.unknownMessage ||
    failure.fields?.includes("message_reference") === true);

export const send = (
  client: DiscordClient["Service"],
  message: OutboundMessage,
): Effect.Effect<string, Failure> => {
  const { channelId, replyTo, text, nonce } = message;
  const body = {
    content: text,
    nonce,
    enforce_nonce: true,
    allowed_mentions: NO_PINGS,
    message_reference: replyTo === undefined ? undefined : { message_id: replyTo, fail_if_not_exists: false },
  };
  return Effect.matchEffect(
    Effect.flatMap(channelPath(channelId), (path) =>
      client.request({ method: "POST", path: `${path}/messages`, body }),
    ),
    {
      onSuccess: (sent) => Effect.map(decodeSent(sent), ({ id }) => id),
      onFailure: (failure) =>
        replyTo !== undefined && isAboutTheReply(failure)
          ? send(client, { ...message, replyTo: undefined })
          : Effect.fail(failure),
    },
  );
};
