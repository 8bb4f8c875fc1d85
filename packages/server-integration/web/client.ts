/** The API's typed client, and its errors in words. */
import { Effect, Schema, SchemaIssue } from "effect";
import { FetchHttpClient, HttpClient, HttpClientError, HttpClientRequest } from "effect/http";
import { HttpApiClient } from "effect/http-api";
import { Api, Unauthorized } from "../src/api/definition.ts";
import { sessionToken, setSessionToken } from "./session.ts";

export const api = Effect.runSync(
  HttpApiClient.make(Api, {
    baseUrl: new URL(".", location.href),
    transformClient: HttpClient.mapRequest((request) => {
      const token = sessionToken();
      return token ? HttpClientRequest.bearerToken(request, token) : request;
    }),
  }).pipe(Effect.provide(FetchHttpClient.layer)),
);

export type Call<A> = Effect.Effect<A, Error>;

const issuesOf = SchemaIssue.makeFormatterStandardSchemaV1();

const explain = (error: Error): string => {
  if (Schema.isSchemaError(error)) {
    return issuesOf(error.issue)
      .issues.map(({ path, message }) => `${String(path?.at(-1) ?? "The value")}: ${message}`)
      .join("\n");
  }
  if (!HttpClientError.isHttpClientError(error)) return error.message;
  return error.response
    ? `The gateway answered with status ${error.response.status}. Its log may say why.`
    : "The gateway does not answer. Check that it is running.";
};

export interface Outcome<A> {
  readonly value?: A | undefined;
  readonly problem?: string | undefined;
}

/** Runs a call. If the server no longer accepts the session, this logs the page out. */
export const attempt = <A>(call: Call<A>): Promise<Outcome<A>> => {
  const token = sessionToken();
  return Effect.runPromise(
    Effect.match(call, {
      onSuccess: (value) => ({ value }),
      onFailure: (error) => {
        if (Schema.is(Unauthorized)(error) && token === sessionToken()) setSessionToken(null);
        return { problem: explain(error) };
      },
    }),
  );
};

/** Trades a login link's code for a session. Gives the reason if it is refused. */
export const logIn = (code: string): Promise<string | undefined> =>
  // Not through `attempt`: a link that is opened twice must not end the session that it began.
  Effect.runPromise(
    Effect.match(api.login.exchange({ payload: { code } }), {
      onSuccess: ({ token }) => void setSessionToken(token),
      onFailure: explain,
    }),
  );
