/** The whole process, against a simulated Discord and a loopback collector. */
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { http } from "./support/api.ts";
import { expectRefusal, installation } from "./support/process.ts";
import { simulated } from "./support/simulated.ts";

const AN_HOUR = "3600000";

const startCollector = async (listener: RequestListener) => {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
};

/** A server that has answered one question. */
const afterAnswer = async (env) => {
  const world = await simulated();
  const server = await world.gateway.serve({ env });
  const ask = (question) => {
    world.discord.say(question);
    return world.answerTo(question);
  };
  await world.discord.connected();
  await ask("a private question");
  return { ...world, server, ask };
};

it("exports a span for each stage at a clean stop, without text, token or HTTP request", async () => {
  const requests: Array<{ url: unknown; key: unknown; body: string }> = [];
  const { endpoint } = await startCollector(async (request, response) => {
    requests.push({ url: request.url, key: request.headers["x-key"], body: await text(request) });
    response.end("{}");
  });
  const { server, discord, ask } = await afterAnswer({
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_HEADERS: "x-key=letmein",
    OTEL_BSP_SCHEDULE_DELAY: AN_HOUR,
    OTEL_EXPORTER_OTLP_TIMEOUT: AN_HOUR,
  });
  await ask("another private question");
  await http(server.url, "GET /api/status");
  expect(requests).toEqual([]);
  expect((await server.stop()).code).toBe(0);

  expect(requests).toMatchObject([{ url: "/v1/traces", key: "letmein" }]);
  const body = requests[0]?.body ?? "";
  const names = JSON.parse(body).resourceSpans[0].scopeSpans[0].spans.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["intake", "turn", "deliver"]));
  expect(body).toContain("crumble-gateway");
  for (const secret of ["private question", discord.token, "http://", "url.path"])
    expect(body).not.toContain(secret);
});

it("answers while the collector is down, and says so without its address", async () => {
  const collector = await startCollector(() => {});
  await once(collector.server.close(), "close");
  const { server, ask } = await afterAnswer({
    OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.endpoint}/hidden-key`,
    OTEL_BSP_SCHEDULE_DELAY: "1",
  });
  await server.waitFor("stderr", /WARN The collector .* took no spans/);
  await ask("still there?");
  const { code, stderr } = await server.stop();
  expect(code).toBe(0);
  expect(stderr).not.toContain("hidden-key");
});

it("answers and stops while the collector never replies", async () => {
  const collector = await startCollector(() => {});
  const exported = once(collector.server, "request");
  const { server, ask } = await afterAnswer({
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.endpoint,
    OTEL_BSP_SCHEDULE_DELAY: "1",
  });
  await exported;
  await ask("still there?");
  expect((await server.stop()).code).toBe(0);
});

it("refuses an endpoint that is not an address", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: "not an address" };
  expectRefusal(
    await installation().run(["serve", "--port", "0"], { env }),
    /Give OTEL_EXPORTER_OTLP_ENDPOINT an address/,
  );
});
