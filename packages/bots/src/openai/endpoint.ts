/** What all requests to a model server have in common. */
import { Redacted } from "effect";
import type { ApiKey } from "../bot-config.ts";

export const urlOf = (baseUrl: string, path: string): URL => {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/\/+$/, "") + path;
  return url;
};

export const keyText = (key: ApiKey): string => (key ? Redacted.value(key) : "");

export const headersFor = (key: ApiKey): Record<string, string> => ({
  "user-agent": "crumble-gateway",
  ...(keyText(key) && { authorization: `Bearer ${keyText(key)}` }),
});
