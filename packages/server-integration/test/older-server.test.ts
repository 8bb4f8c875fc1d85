/** What a command can still say between an upgrade and the restart of the server. */
import { StoreError } from "@crumble/gateway/store-error";
import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { RunningServer } from "../src/account/running-server.ts";
import { HostError } from "../src/host-error.ts";
import { statusFrom } from "../src/operations/status.ts";

it.effect("shows the connections of a server that knows none of the newer requests", () =>
  Effect.gen(function* () {
    const connections = [{ adapterId: "discord", label: "Discord", status: "connected" }];
    const ask = (name): any =>
      name === "liveStatus"
        ? Effect.succeed({ connections, ignored: [], storageFault: null })
        : Effect.fail(new HostError({ message: "Another version." }));
    const notUpgraded = Effect.fail(new StoreError({ reason: "locked", message: "Restart that server." }));
    const status = yield* Effect.provideService(statusFrom(notUpgraded), RunningServer, { ask });
    expect(status).toMatchObject({ running: true, connections, storageFault: "Restart that server." });
  }),
);
