import { type OpenAiConfig, openAiDefaults } from "@crumble/bots/bot-config";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../client.ts";
import { Advanced, Button, Select, TextArea, TextField } from "../controls.tsx";
import { OutsideLink, Problem } from "../display.tsx";
import { useAction } from "../hooks.ts";
import { SecretField } from "../secret-field.tsx";
import { type FieldsProps, keyField } from "./draft.ts";

type Props = FieldsProps<OpenAiConfig>;

const LIMITS = [
  ["historyChars", "History, in characters"],
  ["timeoutSeconds", "Longest turn, in seconds"],
  ["stallSeconds", "Longest silence, in seconds"],
] as const;

const ModelField = ({ bot, change, apiKey, saved }: Props): VNode => {
  const listing = useAction();
  const [listed, setListed] = useState<{
    readonly baseUrl: string;
    readonly models: ReadonlyArray<string>;
  }>();
  const { baseUrl, model } = bot;
  const models = listed?.baseUrl === baseUrl ? listed.models : undefined;

  const list = (): Promise<void> =>
    listing.run(
      api.bots.models({
        payload: { baseUrl, ...keyField(apiKey), ...(saved && { botId: saved.config.id }) },
      }),
      ({ models }) => {
        setListed({ baseUrl, models });
        if (!model && models.length === 1) change({ model: models[0] });
      },
    );
  const field = { label: "Model", value: model, onChange: (model: string) => change({ model }) };

  return (
    <>
      {models?.length ? (
        <Select
          {...field}
          options={[...new Set([model, ...models])]
            .toSorted()
            .map((value) => ({ value, label: value || "Choose a model" }))}
          button={<Button onClick={() => setListed(undefined)}>Type a name</Button>}
        />
      ) : (
        <TextField
          {...field}
          required
          hint={models && "The server lists no models. Install one there, or type its name."}
          button={
            <Button busy={listing.busy} onClick={list}>
              List models
            </Button>
          }
        />
      )}
      <Problem of={listing} />
    </>
  );
};

export const OpenAiFields = (props: Props): VNode => {
  const { bot, change, apiKey, setApiKey, keyLink, saved } = props;
  const keyIsLost =
    saved?.apiKey?.state === "set" && saved.config.kind === "openai" && saved.config.baseUrl !== bot.baseUrl;
  return (
    <>
      <TextField
        label="Address"
        type="url"
        required
        placeholder="http://127.0.0.1:8080/v1"
        hint={
          keyIsLost && "The stored key is not sent to a new address. Enter it again if it is needed there."
        }
        value={bot.baseUrl}
        onChange={(baseUrl) => change({ baseUrl })}
      />
      <SecretField
        label="API key"
        required={keyLink !== undefined}
        hint={
          keyLink ? (
            <>
              Stored encrypted, and never shown again. <OutsideLink to={keyLink}>Get a key</OutsideLink>
            </>
          ) : (
            "Only if the server asks for one."
          )
        }
        stored={saved?.apiKey}
        value={apiKey}
        onChange={setApiKey}
      />
      <ModelField {...props} />
      <Advanced>
        <TextArea
          label="Instructions"
          hint="The system prompt, sent before every conversation."
          value={bot.system ?? ""}
          onChange={(system) => change({ system: system || undefined })}
        />
        {LIMITS.map(([key, label]) => (
          <TextField
            label={label}
            type="number"
            placeholder={String(openAiDefaults[key])}
            value={String(bot[key] ?? "")}
            onChange={(text) => change({ [key]: text === "" ? undefined : Number(text) })}
          />
        ))}
      </Advanced>
    </>
  );
};
