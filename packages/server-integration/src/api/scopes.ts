/** What each scope opens. A route that is not listed here needs a token without scopes. */
import { Context } from "effect";
import type { Scope, Scopes } from "../account/credentials.ts";

const SCOPE_OF_ROUTE: ReadonlyMap<string, Scope> = new Map([
  // Not every GET is here. The overview and the configuration show agents' variables, the doctor starts agents,
  // an inspection calls the platform, and waiting for a turn can start it again.
  ["GET /api/status", "read"],
  ["GET /api/changes", "read"],
  ["GET /api/messages", "read"],
  ["GET /api/bots/:id/turns", "read"],
  ["GET /api/bots/:id/search", "read"],
  ["GET /api/adapters/:id/pairing", "read"],
  ["GET /api/schedules", "read"],
  ["GET /api/hooks", "read"],
  ["GET /metrics", "read"],
  ["POST /api/adapters/:id/send", "send"],
  ["POST /api/adapters/:id/send-file", "send"],
  ["POST /api/adapters/:id/ask", "ask"],
]);

/** Why those scopes do not open the route, if they do not. */
export const whyForbidden = (
  scopes: Scopes,
  { method, path }: { readonly method: string; readonly path: string },
): string | undefined => {
  const needed = SCOPE_OF_ROUTE.get(`${method} ${path}`);
  if (scopes === "all" || (needed && scopes.includes(needed))) return undefined;
  const flag = needed ? ` --scope ${needed}` : "";
  return `This token can only ${scopes.join(" and ")}. For this request, make one with "crumble-gateway token create NAME${flag}".`;
};

/** Those of the token that came with this request. */
export const CallerScopes: Context.Reference<Scopes> = Context.Reference("crumble/CallerScopes", {
  defaultValue: (): Scopes => [],
});
