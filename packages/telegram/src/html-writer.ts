/**
 * Builds a message in Telegram's HTML. Telegram has no switch for mentions: it finds each `@name` in the text by
 * itself, except in code. So a name is set as code, and where that cannot be relied on, it gets a look-alike sign.
 */

/** Also a sign that ends a piece of text, since the name may follow in the next. */
const MENTION = /(?<!\w)@(?:\w+|$)/g;
/** Telegram is said to drop the formatting beyond a hundred entities, and nesting can split one in several. */
export const RELIABLE_ENTITIES = 80;

/** The sign is as long as the one that it replaces, so a text that fitted still does. */
export const withoutMentions = (text: string): string =>
  text.replace(MENTION, (name) => `＠${name.slice(1)}`);

export const hasMention = (text: string): boolean => text.search(MENTION) >= 0;

const escape = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const attribute = (name: string, value: string): string =>
  ` ${name}="${escape(value).replaceAll('"', "&quot;")}"`;

export class HtmlWriter {
  html = "";
  /** What a reader will see. */
  visible = "";
  #entities = 0;
  readonly #open: Array<string> = [];

  /** A tag inside one of its own kind is left out: quotations cannot nest, and for the others it changes nothing. */
  open(tag: string, attributes = ""): void {
    if (!this.#open.includes(tag)) {
      this.html += `<${tag}${attributes}>`;
      this.#entities++;
    }
    this.#open.push(tag);
  }

  close(): void {
    const tag = this.#open.pop();
    if (tag && !this.#open.includes(tag)) this.html += `</${tag}>`;
  }

  text(text: string): void {
    let from = 0;
    for (const { 0: name, index } of text.matchAll(MENTION)) {
      this.#write(text.slice(from, index));
      this.code(name);
      from = index + name.length;
    }
    this.#write(text.slice(from));
  }

  code(text: string, attributes = ""): void {
    // A link cannot hold code.
    if (this.#open.includes("a")) return this.#write(withoutMentions(text));
    this.open("code", attributes);
    this.#write(this.#entities > RELIABLE_ENTITIES ? withoutMentions(text) : text);
    this.close();
  }

  #write(text: string): void {
    this.html += escape(text);
    this.visible += text;
  }
}
