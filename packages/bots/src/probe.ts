/** Finds out whether a bot would work. It need not be saved, and nothing enters a transcript. */
import type { Database } from "@crumble/gateway/store/database";
import type { Check } from "@crumble/gateway/inspection";
import { timeoutAwake } from "@crumble/gateway/support/time";
import { Effect, type Redacted, Result, type Scope } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { checkAgent, trialBackend } from "./acp/probe.ts";
import { type Backend, echo, loneTurn, TurnError } from "./backend.ts";
import { apiKeyName, type BotConfig, type OpenAiConfig } from "./bot-config.ts";
import * as OpenAi from "./openai/backend.ts";
import { adviceFor, type CallError } from "./openai/call-error.ts";
import { listModels } from "./openai/models.ts";
import { WEB_ID } from "./turn.ts";

type ApiKey = Redacted.Redacted<string> | undefined;

/** It holds the owner's consent to an agent without a fence. */
type Storage = Database | SqlClient;

const GREETING = "Say hello in one short sentence.";
const MODELS_SHOWN = 10;

const listingAdvice = ({ fault, message }: CallError, botId: string): string =>
  fault === "not-found" || fault === "rejected"
    ? `The server gave no list of models (${message}). Check the baseUrl, which usually ends in /v1.`
    : `${adviceFor(fault, apiKeyName(botId))} (${message})`;

export const modelsAt = (
  baseUrl: string,
  key: ApiKey,
  botId: string = "ID",
): Effect.Effect<ReadonlyArray<string>, TurnError> =>
  Effect.mapError(
    listModels(baseUrl, key),
    (error) => new TurnError({ message: error.message, advice: listingAdvice(error, botId) }),
  );

const backendOf = (
  config: BotConfig,
  key: ApiKey,
): Effect.Effect<Backend, TurnError, Scope.Scope | Storage> => {
  switch (config.kind) {
    case "echo":
      return Effect.succeed(echo);
    case "openai":
      return Effect.map(OpenAi.make, (backend) => backend(config, key));
    case "acp":
      return trialBackend(config);
  }
};

export const tryBot = (
  config: BotConfig,
  key: ApiKey,
  text: string = GREETING,
): Effect.Effect<string, TurnError, Storage> => {
  const destination = { adapterId: WEB_ID, channelId: "trial" };
  const input = { requestId: "trial", botId: config.id, text, author: "owner", destination };
  return backendOf(config, key).pipe(
    Effect.flatMap((backend) => backend.run(loneTurn(input))),
    Effect.tapError(({ message }) =>
      Effect.logWarning(`A trial of the bot "${config.id}" failed: ${message}`),
    ),
    Effect.scoped,
  );
};

/** Some servers answer to names that they do not list, so only a question can tell. */
const checkByAsking = (
  config: OpenAiConfig,
  key: ApiKey,
  finding: string,
  answered?: Check,
): Effect.Effect<Check, never, Storage> => {
  const check = (result: Check["result"], outcome: string): Check => ({
    name: "Model",
    result,
    detail: `${finding} ${outcome}`,
  });
  return tryBot(config, key).pipe(
    Effect.match({
      onSuccess: () => answered ?? check("warning", "A test question was answered all the same."),
      onFailure: ({ advice }) => check("failed", advice),
    }),
    timeoutAwake(20_000, () =>
      Effect.succeed(check("warning", "A test question got no answer in 20 seconds.")),
    ),
  );
};

const checkEndpoint = Effect.fnUntraced(function* (
  config: OpenAiConfig,
  key: ApiKey,
): Effect.fn.Return<ReadonlyArray<Check>, never, Storage> {
  const { id, baseUrl, model } = config;
  const { origin } = new URL(baseUrl);
  const listing = yield* Effect.result(listModels(baseUrl, key));
  if (Result.isFailure(listing)) {
    const { fault } = listing.failure;
    if (fault === "not-found" || fault === "rejected" || fault === "forbidden") {
      return [yield* checkByAsking(config, key, `${origin} gives no list of models.`)];
    }
    return [
      { name: "Endpoint", result: "failed", detail: `${origin}: ${listingAdvice(listing.failure, id)}` },
    ];
  }
  const models = listing.success;
  const endpoint: Check = { name: "Endpoint", result: "ok", detail: `${origin} answers.` };
  if (models.includes(model) || models.includes(`${model}:latest`)) {
    const isUnproven = key !== undefined && (yield* Effect.isSuccess(listModels(baseUrl, undefined)));
    const finding = `It has ${model}.`;
    if (!isUnproven) return [endpoint, { name: "Model", result: "ok", detail: finding }];
    // A list that anyone may read says nothing about the key.
    const asked = yield* checkByAsking(config, key, finding, {
      name: "Model",
      result: "ok",
      detail: finding,
    });
    return [endpoint, asked];
  }
  const shown = models.slice(0, MODELS_SHOWN).join(", ") || "none";
  const more = models.length > MODELS_SHOWN ? ` and ${models.length - MODELS_SHOWN} more` : "";
  return [
    endpoint,
    yield* checkByAsking(config, key, `"${model}" is not among its models (${shown}${more}).`),
  ];
});

export const checkBot = (
  config: BotConfig,
  key: ApiKey,
): Effect.Effect<ReadonlyArray<Check>, never, Storage> => {
  switch (config.kind) {
    case "echo":
      return Effect.succeed([{ name: "Kind", result: "ok", detail: "It repeats its input." }]);
    case "openai":
      return checkEndpoint(config, key);
    case "acp":
      return checkAgent(config);
  }
};
