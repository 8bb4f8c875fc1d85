/** Offers the gateway's commands in the bot's menu, beside any that the owner has put there. */
import type { ChatCommand } from "@crumble/gateway/adapter";
import { Effect, Schema } from "effect";
import { type Client, within } from "./client.ts";
import { explain, type Failure } from "./errors.ts";
import { decoder } from "./payloads.ts";

const MENU_SECONDS = 30;

const decodeMenu = decoder(
  Schema.Array(Schema.Struct({ command: Schema.String, description: Schema.String })),
);

export const fillMenu = Effect.fnUntraced(
  function* (client: Client, offered: ReadonlyArray<ChatCommand>): Effect.fn.Return<void, Failure> {
    const listed = yield* decodeMenu(yield* client.call("getMyCommands", {}));
    const menu = new Map(listed.map(({ command, description }) => [command, description]));
    if (offered.every(({ name, description }) => menu.get(name) === description)) return;
    for (const { name, description } of offered) menu.set(name, description);
    const commands = Array.from(menu, ([command, description]) => ({ command, description }));
    yield* client.call("setMyCommands", { commands });
  },
  within(MENU_SECONDS),
  Effect.catch((failure) =>
    Effect.logWarning(
      `Telegram's menu was not updated, but typed commands work. ${explain(failure).message}`,
    ),
  ),
);
