/** Takes one HTTP request through the token check, the faults and the limits to its route. */
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { makeLimits } from "./limits.ts";
import { type Call, refusal, type Reply, type State } from "./state.ts";

const toCall = ({ method = "GET", url = "" }: IncomingMessage, text: string): Call => {
  const [path = "", query] = url.replace("/api/v10", "").split("?");
  const sendsTo = method === "POST" ? /^\/channels\/(\d+)\/messages$/.exec(path)?.[1] : undefined;
  return { method, path, query: new URLSearchParams(query), body: text ? JSON.parse(text) : {}, sendsTo };
};

const write = (response: ServerResponse, { status, body = {}, headers }: Reply): void => {
  const html = typeof body === "string";
  response.writeHead(status, { "content-type": html ? "text/html" : "application/json", ...headers });
  response.end(html ? body : JSON.stringify(body));
};

export const makeListener = (
  state: State,
  route: (call: Call) => Reply,
  changed: () => void,
): RequestListener => {
  const limited = makeLimits();

  const answer = (request: IncomingMessage, response: ServerResponse, call: Call): void => {
    state.calls.push(call);
    if (request.headers.authorization !== `Bot ${state.token}`) {
      return write(response, refusal(401, 0, "401: Unauthorized"));
    }
    const fault = state.fault?.(call);
    if (fault === "hang") return;
    if (fault === "odd-header") return void response.writeHead(200, { server: "café" }).write("{");
    if (fault === "reset") return void request.socket.resetAndDestroy();
    const serve = (): Reply => (typeof fault === "object" ? fault : route(call));
    const reply = state.rateLimits ? limited(call, serve) : serve();
    if (reply.status === 429) state.counts.rateLimited++;
    if (fault === "accept-then-reset") request.socket.resetAndDestroy();
    else write(response, reply);
  };

  return (request, response) => {
    let text = "";
    request.setEncoding("utf8");
    request.on("data", (chunk: string) => (text += chunk));
    request.on("end", () => {
      answer(request, response, toCall(request, text));
      changed();
    });
  };
};
