/** The checks that every request passes before its body is read. */
import type { IncomingMessage } from "node:http";
import { isIPv6 } from "node:net";
import { MAX_HOOK_BYTES } from "@crumble/gateway/limits";

const MAX_BODY_BYTES = 4 * 2 ** 20;
/** Outside `/api/` and `/hooks/`, a body comes from someone who has shown no credential. */
const MAX_OPEN_BODY_BYTES = 1024;
/** Room for the largest file that a platform takes, in Base64, and a text. */
const MAX_SEND_BODY_BYTES = 72 * 2 ** 20;

export const bodyLimit = (url: string): number => {
  if (/^\/api\/adapters\/[^/?]+\/send($|-file\?)/.test(url)) return MAX_SEND_BODY_BYTES;
  if (url.startsWith("/hooks/")) return MAX_HOOK_BYTES;
  return url.startsWith("/api/") ? MAX_BODY_BYTES : MAX_OPEN_BODY_BYTES;
};

export const SECURITY_HEADERS: Readonly<Record<string, string>> = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

/** An address as it is written in a URL. */
export const asHostname = (address: string): string => {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, "").toLowerCase();
  return isIPv6(plain) ? `[${plain}]` : plain;
};

export interface Rejection {
  readonly status: number;
  readonly message: string;
}

export const rejectionBody = (message: string): string =>
  JSON.stringify({ _tag: "Refused", message, problems: [] });

export const tooLarge = (url: string): Rejection => ({
  status: 413,
  message: `The body is larger than ${bodyLimit(url) / 1024} KiB.`,
});

/**
 * Another site can point its own name at this address (DNS rebinding), so only known names pass. The port in
 * `Host` is not checked, since a tunnel changes it.
 */
export const makeGuard = (
  host: string,
  publicUrl: string | undefined,
): ((request: IncomingMessage) => Rejection | undefined) => {
  const names = new Set(["localhost", "127.0.0.1", "[::1]", asHostname(host)]);
  if (publicUrl) names.add(new URL(publicUrl).hostname);
  const cure = "To use another address, start the server with --public-url.";

  return ({ headers, socket, url = "" }) => {
    const authority = headers.host?.toLowerCase() ?? "";
    const name = authority.replace(/:\d+$/, "");
    if (!names.has(name) && name !== asHostname(socket.localAddress ?? host)) {
      return { status: 403, message: `The Host header does not name this server. ${cure}` };
    }
    const { origin } = headers;
    if (origin !== undefined && origin !== publicUrl && origin !== `http://${authority}`) {
      return { status: 403, message: `The Origin header is not this server's. ${cure}` };
    }
    return Number(headers["content-length"]) > bodyLimit(url) ? tooLarge(url) : undefined;
  };
};
