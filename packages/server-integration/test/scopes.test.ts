import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, it } from "vitest";
import { bearer, http } from "./support/api.ts";
import { expectRefusal, installation } from "./support/process.ts";
import { withoutToken } from "./support/simulated.ts";

const OPENED = {
  read: [
    "GET /api/adapters/x/pairing",
    "GET /api/bots/x/search",
    "GET /api/bots/x/turns",
    "GET /api/changes",
    "GET /api/hooks",
    "GET /api/messages",
    "GET /api/schedules",
    "GET /api/status",
    "GET /metrics",
  ],
  send: ["POST /api/adapters/x/send", "POST /api/adapters/x/send-file"],
  ask: ["POST /api/adapters/x/ask"],
};

const tokenFor = async (gateway, ...scopes) => {
  const flags = scopes.flatMap((scope) => ["--scope", scope]);
  const { stdout } = await gateway.succeed(["token", "create", scopes.join("-") || "full", ...flags]);
  return bearer(stdout.trim());
};

it("opens to each scope its own routes, and none of all the others", async () => {
  const gateway = installation();
  const { url } = await gateway.serve();
  const { paths } = (await http(url, "GET /openapi.json")).body;
  const routes = Object.keys(paths)
    .flatMap((path) =>
      Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path.replace(/\{\w+\}/, "x")}`),
    )
    .filter((route) => route !== "POST /login");
  expect(routes.length).toBeGreaterThan(30);
  for (const scopes of [["read"], ["send"], ["ask"], ["read", "send", "ask"]]) {
    const headers = await tokenFor(gateway, ...scopes);
    const opened = [];
    for (const route of routes)
      if ((await http(url, route, undefined, headers)).status !== 403) opened.push(route);
    expect(opened.toSorted()).toEqual(scopes.flatMap((scope) => OPENED[scope]).toSorted());
  }
  expect((await gateway.succeed(["token", "list"])).stdout).toMatch(
    /^read-send-ask .* {2}only read, send, ask$/m,
  );
  expectRefusal(await gateway.run(["token", "create", "typo", "--scope", "write"]), /read.*send.*ask/);
});

it("shows a reader none of an agent's variables", async () => {
  const gateway = installation();
  const value = "plain-text-value";
  const mcpServers = { docs: { url: "http://127.0.0.1:1/", headers: { key: value } } };
  await gateway.apply({
    bots: [{ id: "x", kind: "acp", command: ["agent", value], cwd: "/", env: { KEY: value }, mcpServers }],
  });
  const { url } = await gateway.serve();
  const headers = await tokenFor(gateway, "read");
  for (const route of OPENED.read) {
    const reply = await http(
      url,
      route.replace("/search", "/search?words=a").replace("adapters/x", "adapters/discord"),
      undefined,
      headers,
    );
    expect([route, reply.status, reply.text.includes(value)]).toEqual([route, 200, false]);
  }
});

it("stores a prompt with mustAsk whenever a token with scopes gave it", async () => {
  const { gateway } = await withoutToken();
  const { url } = await gateway.serve();
  const ask = (headers, more = {}) =>
    http(url, "POST /api/adapters/discord/ask", { prompt: "Hi.", ...more }, headers);
  const limited = await tokenFor(gateway, "ask");
  expect((await ask(limited, { mustAsk: false })).status).toBe(400);
  await ask(limited);
  await ask(await tokenFor(gateway));
  using database = new DatabaseSync(join(gateway.dataFolder, "gateway.db"), { readOnly: true });
  const rows = database.prepare("SELECT started_by ->> 'mustAsk' AS value FROM receipts ORDER BY id").all();
  expect(rows.map(({ value }) => value)).toEqual([1, 0]);
});
