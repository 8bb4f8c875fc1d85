/** What every view knows about the gateway. */
import { botInfo } from "@crumble/bots/bot-config";
import type { BotInfo } from "@crumble/gateway/bots";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Overview } from "../src/operations/schemas.ts";
import type { Call } from "./client.ts";
import { type Action, useAction } from "./hooks.ts";

export interface Gateway extends Overview {
  readonly refresh: () => Promise<void>;
  /** A `lasting` text stays until it is dismissed. */
  readonly announce: (text: string, lasting?: boolean) => void;
}

export const GatewayContext = createContext<Gateway | undefined>(undefined);

export const useGateway = (): Gateway => {
  const gateway = useContext(GatewayContext);
  if (!gateway) throw new Error("A view was drawn before the overview had loaded.");
  return gateway;
};

export const useBots = (): ReadonlyArray<BotInfo> => useGateway().bots.map(({ config }) => botInfo(config));

export interface Saving extends Omit<Action, "run"> {
  /** `then` runs once the page shows the change. */
  readonly save: <A extends { readonly notes: ReadonlyArray<string> }>(
    call: Call<A>,
    then?: (saved: A) => void,
  ) => Promise<void>;
}

export const useSaving = (confirmation = "Saved."): Saving => {
  const { refresh, announce } = useGateway();
  const { run, ...state } = useAction();
  return {
    ...state,
    save: (call, then) =>
      run(call, async (saved) => {
        await refresh();
        announce(saved.notes.join("\n") || confirmation, saved.notes.length > 0);
        then?.(saved);
      }),
  };
};
