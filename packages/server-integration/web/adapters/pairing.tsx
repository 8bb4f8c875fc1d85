import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { PairingCode } from "../../src/operations/schemas.ts";
import { api } from "../client.ts";
import { Button } from "../controls.tsx";
import { Notice, OutsideLink, Problem, Time, Waiting } from "../display.tsx";
import { useGateway, useSaving } from "../gateway.ts";
import type { InspectedProps } from "./adapter.ts";

/** `atOnce` makes a code without being asked, unless one is waiting: that one may be on the clipboard already. */
export const Pairing = ({
  adapter,
  inspection,
  atOnce,
}: InspectedProps & { readonly atOnce?: boolean }): VNode => {
  const { announce } = useGateway();
  const [issued, setIssued] = useState<PairingCode>();
  const issuing = useSaving("");
  const { pairing, label, config } = adapter;
  const issue = (): Promise<void> =>
    issuing.save(api.adapters.pair({ params: { id: adapter.id } }), setIssued);
  const copy = (code: string): Promise<void> =>
    navigator.clipboard.writeText(code).then(
      () => announce("Copied."),
      () => announce("The browser did not allow it. Select the code and copy it."),
    );

  useEffect(() => {
    if (atOnce && pairing !== "waiting") void issue();
  }, []);

  const isWaiting = pairing === "waiting";
  const firstLabel = config.ownerId ? "Pair another account" : "Get a pairing code";
  return (
    <>
      {isWaiting && issued && (
        <>
          <div class="row">
            <code class="pairing-code">{issued.code}</code>
            {isSecureContext && <Button onClick={() => copy(issued.code)}>Copy</Button>}
          </div>
          <p>
            Send it to <strong>{inspection.value?.account ?? "the bot"}</strong> in a direct message. Whoever
            sends it becomes the owner. It works once, until <Time at={issued.expiresAt} />.
          </p>
        </>
      )}
      {isWaiting && (
        <Waiting>
          {issued ? "Waiting for your message…" : "Waiting for the code that you were given earlier…"}
        </Waiting>
      )}
      {pairing === "expired" && issued && <Notice tone="warn">The code has expired.</Notice>}
      <Problem of={issuing} />
      <div class="row">
        {isWaiting && (
          <OutsideLink look="button primary" to={inspection.value?.chatUrl}>
            Open {label}
          </OutsideLink>
        )}
        <Button busy={issuing.busy} onClick={issue}>
          {isWaiting ? "Get a new code" : firstLabel}
        </Button>
      </div>
    </>
  );
};
