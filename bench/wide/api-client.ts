/** Calls the HTTP API of a running gateway. */
import { runToEnd } from "../harness/child.ts";
import { BOT_ID, command } from "../harness/product.ts";
import { BenchError } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";

export type Api = (method: string, path: string, body?: object) => Promise<string>;

/** What the settings page reads, and what a monitor does. */
export const READS = [
  "/api/overview",
  "/api/status",
  "/api/messages",
  `/api/bots/${BOT_ID}/turns`,
  "/api/config",
  "/api/doctor",
  "/metrics",
];

export const apiOf = async (stage: Stage): Promise<Api> => {
  const origin = await stage.child.printed(/(?<=Listening on )http:\/\/127\.0\.0\.1:\d+/);
  const token = await runToEnd(command(stage, "token", "create", "bench"));
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  return async (method, path, body) => {
    const response = await fetch(origin + path, {
      method,
      headers,
      ...(body && { body: body instanceof Uint8Array ? body : JSON.stringify(body) }),
    });
    const text = await response.text();
    if (!response.ok)
      throw new BenchError(`${method} ${path} gave ${response.status}: ${text.slice(0, 500)}`);
    return text;
  };
};

export const askByApi = async (api: Api, text: string): Promise<void> => {
  const { requestId } = JSON.parse(await api("POST", `/api/bots/${BOT_ID}/turns`, { text }));
  const { state } = JSON.parse(await api("GET", `/api/turns/${encodeURIComponent(requestId)}`));
  if (state !== "answered") throw new BenchError(`A turn by the API ended as ${state}.`);
};
