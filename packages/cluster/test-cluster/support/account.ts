/** One account's simulated Discord, with a record of what its owner has asked there. */
import { randomUUID } from "node:crypto";
import { type Simulator, startSimulator } from "@crumble/discord/testing/simulator";
import { onTestFinished } from "vitest";

/** Texts by channel, oldest first. */
type Chats = Record<string, Array<string>>;

export class Account {
  readonly id: string;
  readonly discord: Simulator;
  readonly asked: Chats;
  /** The most sessions that were ever live at once. */
  mostSessions = 0;
  #count = 0;

  static async open(id: string, nonceMemoryMs: number): Promise<Account> {
    const discord = await startSimulator({ token: `token.${randomUUID()}`, channels: 1, nonceMemoryMs });
    onTestFinished(discord.stop);
    return new Account(id, discord);
  }

  private constructor(id: string, discord: Simulator) {
    this.id = id;
    this.discord = discord;
    this.asked = Object.fromEntries([discord.ids.dm, ...discord.ids.channels].map((chat) => [chat, []]));
    void discord.waitFor(() => void (this.mostSessions = Math.max(this.mostSessions, discord.live())));
  }

  /** Its entry in a runner's file of accounts. */
  get entry(): object {
    const { token, apiUrl, ids } = this.discord;
    const places = { allowDirectMessages: true, allowedChannelIds: ids.channels };
    return {
      id: this.id,
      settings: { "discord:token": token, "discord:apiUrl": apiUrl },
      adapters: { discord: { enabled: true, ownerId: ids.owner, ...places } },
    };
  }

  /** Everything that the bot has ever sent, deleted or not. */
  get answered(): Chats {
    const chats: Chats = Object.fromEntries(Object.keys(this.asked).map((chat) => [chat, []]));
    for (const { channelId, text } of this.discord.everSent) (chats[channelId] ??= []).push(text);
    return chats;
  }

  /** Writes to the DM and the channel in turn. No two questions are alike, in any account. */
  ask(): string {
    const chats = Object.keys(this.asked);
    const channelId = chats[this.#count % chats.length];
    const text = `Question ${++this.#count} of ${this.id}`;
    this.asked[channelId].push(text);
    this.discord.say(text, { channelId });
    return text;
  }

  hasAnswered(question: string): boolean {
    return this.discord.everSent.some(({ text }) => text === question);
  }

  /** Runs `act` when Discord has taken an answer and has not yet said so, which leaves that send in doubt. */
  midSend<A>(act: () => A): Promise<Awaited<A>> {
    return new Promise((resolve) => {
      this.discord.onSent = () => {
        this.discord.onSent = undefined;
        resolve(act() as Awaited<A>);
      };
    });
  }

  /** By channel, how many requests to send had the nonce of an earlier one. */
  repeatedSends(): Array<number> {
    return Object.keys(this.asked).map((chat) => {
      const nonces = this.discord.calls
        .filter(({ sendsTo }) => sendsTo === chat)
        .map(({ body }) => body.nonce);
      return nonces.length - new Set(nonces).size;
    });
  }
}
