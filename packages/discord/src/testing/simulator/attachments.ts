/** The simulator's file server, whose signed addresses can expire. */
import type { Call, Reply } from "./state.ts";
import type { Fields, Message, World } from "./world.ts";

export interface Attachments {
  /** Gives an attachment for `say`. A long paste has no `mediaType`. */
  readonly add: (name: string, content: string | Uint8Array, mediaType?: string) => Fields;
  readonly expire: () => void;
  /** The message with addresses that work now. */
  readonly signed: (message: Message) => Message;
  readonly serve: (call: Call) => Reply;
}

export const makeAttachments = (world: World, origin: string): Attachments => {
  const files = new Map<string, Uint8Array>();
  let signature = 1;

  return {
    add: (filename, content, content_type) => {
      const id = world.nextId();
      const path = `/attachments/${id}/file`;
      const bytes = Buffer.from(content);
      files.set(path, bytes);
      return { id, filename, content_type, size: bytes.length, url: `${origin}${path}?hm=${signature}` };
    },
    expire: () => void signature++,
    signed: (message) =>
      JSON.parse(JSON.stringify(message), (key, value) =>
        key === "url" ? String(value).replace(/hm=\d+$/, `hm=${signature}`) : value,
      ),
    serve: ({ path, query }) => {
      const body = query.get("hm") === String(signature) ? files.get(path) : undefined;
      return body ? { status: 200, body } : { status: 404, body: "This content is no longer available." };
    },
  };
};
