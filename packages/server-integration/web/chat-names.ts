import { WEB_ID } from "@crumble/bots/turn";
import { Effect } from "effect";
import { inspect } from "./adapters/adapter.ts";
import { useGateway } from "./gateway.ts";
import { useLoad } from "./hooks.ts";

export interface Chat {
  readonly adapterId: string;
  readonly channelId: string;
  readonly isDirectMessage?: boolean;
}

/** Names a chat by its platform, and by its channel once the platform has listed it. */
export const useChatNames = (): ((chat: Chat) => string) => {
  const { adapters } = useGateway();
  const { value: inspections } = useLoad(Effect.forEach(adapters, inspect, { concurrency: "unbounded" }));
  return ({ adapterId, channelId, isDirectMessage }) => {
    if (adapterId === WEB_ID) return "This page";
    const index = adapters.findIndex(({ id }) => id === adapterId);
    const channel = inspections?.[index]?.channels.find(({ id }) => id === channelId);
    const adapter = adapters[index];
    return [adapter?.label ?? adapterId, adapter && isDirectMessage ? "DM" : channel?.name]
      .filter(Boolean)
      .join(", ");
  };
};
