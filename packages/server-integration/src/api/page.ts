/** The settings page's files, which the build puts in `web/` beside the bundle. */
import { readFile } from "node:fs/promises";
import { Effect } from "effect";
import { HttpRouter, HttpServerResponse } from "effect/http";

const FOLDER = new URL("web/", import.meta.url);

/** One plain name, so that no request can lead out of the folder. */
const FILE_NAME = /^[\w-][\w.-]*\.(\w+)$/;

const TYPES: ReadonlyMap<string, string> = new Map([
  ["html", "text/html; charset=utf-8"],
  ["js", "text/javascript; charset=utf-8"],
  ["css", "text/css; charset=utf-8"],
  ["svg", "image/svg+xml"],
  ["png", "image/png"],
  ["txt", "text/plain; charset=utf-8"],
]);

const notFound = HttpServerResponse.empty({ status: 404 });

const fileResponse = (name: string): Effect.Effect<HttpServerResponse.HttpServerResponse> => {
  const contentType = TYPES.get(FILE_NAME.exec(name)?.[1] ?? "");
  if (!contentType) return Effect.succeed(notFound);
  return Effect.match(
    Effect.tryPromise(() => readFile(new URL(name, FOLDER))),
    {
      onSuccess: (bytes) => HttpServerResponse.uint8Array(bytes, { contentType }),
      onFailure: () => notFound,
    },
  );
};

export const pageRoutes = HttpRouter.addAll([
  HttpRouter.route("GET", "/", fileResponse("index.html")),
  HttpRouter.route(
    "GET",
    "/:name",
    Effect.flatMap(HttpRouter.params, ({ name = "" }) => fileResponse(name)),
  ),
]);
