/** How views read from the API and write to it. */
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { attempt, type Call, type Outcome } from "./client.ts";

export const LIVE_MS = 2000;

export interface Loaded<A> extends Outcome<A> {
  readonly busy: boolean;
  readonly reload: () => Promise<void>;
}

interface LoadOptions {
  /** Loads again when this changes. */
  readonly key?: string;
  readonly everyMs?: number;
}

/** Loads now and whenever the tab comes back into view. After a failure, the last value stays beside the problem. */
export const useLoad = <A>(call: Call<A>, { key, everyMs }: LoadOptions = {}): Loaded<A> => {
  const [state, setState] = useState<Outcome<A> & { readonly busy: boolean }>({ busy: true });
  const latest = useRef(call);
  latest.current = call;
  const running = useRef<Promise<void> | undefined>(undefined);

  const reload = useCallback((): Promise<void> => {
    setState((before) => ({ ...before, busy: true }));
    const mine: Promise<void> = attempt(latest.current).then((outcome) => {
      // A later request has started, so this answer may be out of date.
      if (running.current !== mine) return running.current;
      running.current = undefined;
      return setState(({ value }) => ({ value, ...outcome, busy: false }));
    });
    running.current = mine;
    return mine;
  }, []);

  useEffect(() => {
    const refresh = (): void => {
      if (!document.hidden && !running.current) void reload();
    };
    void reload();
    const timer = everyMs === undefined ? undefined : setInterval(refresh, everyMs);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [key, everyMs, reload]);

  return { ...state, reload };
};

export interface Action {
  readonly busy: boolean;
  readonly problem: string | undefined;
  /** Does nothing while an earlier run is under way. It is busy until `then` has ended. */
  readonly run: <A>(call: Call<A>, then?: (value: A) => unknown) => Promise<void>;
}

export const useAction = (): Action => {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string | undefined>(undefined);
  const run = async <A>(call: Call<A>, then?: (value: A) => unknown): Promise<void> => {
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    const outcome = await attempt(call);
    if (outcome.problem === undefined) await then?.(outcome.value as A);
    setProblem(outcome.problem);
    setBusy(false);
  };
  return { busy, problem, run };
};

/** The value of `read`, kept current through an event of the window. */
export const useWindowValue = <A>(event: keyof WindowEventMap, read: () => A): A => {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    update();
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event]);
  return value;
};
