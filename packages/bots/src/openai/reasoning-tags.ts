/** The tags that models put around their reasoning. */

export interface Tag {
  readonly index: number;
  readonly end: number;
  /** The closing tag of the pair that this one belongs to, in lower case. */
  readonly closer: string;
  readonly isClosing: boolean;
}

/** Opening and closing tags that do not look alike. Some opening tags are only ever in the chat template. */
const PAIRS: ReadonlyArray<readonly [string | undefined, string]> = [
  // gpt-oss, with its special tokens and without them
  ["<|channel|>", "<|channel|>final"],
  [undefined, "assistantfinal"],
  // Gemma
  ["<|channel>", "<channel|>"],
  // OpenThinker
  ["<|begin_of_thought|>", "<|end_of_thought|>"],
  // Command
  ["<|start_thinking|>", "<|end_thinking|>"],
  // Apertus
  ["<|inner_prefix|>", "<|inner_suffix|>"],
  // Apriel
  [undefined, "[begin final response]"],
  // Magistral
  ["[think]", "[/think]"],
];

/** Some of those models wrap the answer too. */
export const ANSWER_TAGS: RegExp =
  /^(?:(?: ?<\|constrain\|>\w+)?<\|message\|>|\s*<\|(?:begin_of_solution|START_RESPONSE)\|>)|(?:<\|(?:end_of_solution|END_RESPONSE|return|end)\|>|\[END FINAL RESPONSE\]){1,2}\s*$/g;

const WORDS = "thinking|thoughts?|reason(?:ing)?|reflection|scratchpad";
const NAME = `(?:[a-z]{1,12}:)?(?:think|${WORDS})`;
const literal = (text: string): string => text.replace(/[|[\]]/g, "\\$&");

/** Closing tags come first, since one begins like an opening tag. */
const TAG = [
  ...PAIRS.map(([, close]) => literal(close)),
  ...PAIRS.flatMap(([open]) => (open ? literal(open) : [])),
  String.raw`(?<left><\|?|◁)(?<slash>/?)(?<name>${NAME})(?: [^<>\n]{0,200})?(?<right>\|?>|▷)`,
].join("|");
const CODE = "^ *(?<fence>`{3,}|~{3,})[^]*?(?:^ *\\k<fence>|(?![^]))|`[^`\\n]*`";

const ANY_TAG = new RegExp(`(?<tag>${TAG})`, "gi");
/** Code is matched too, so that a tag inside it is passed over. */
const CODE_OR_TAG = new RegExp(`${CODE}|(?<tag>${TAG})`, "gim");

function* tagsMatching(text: string, pattern: RegExp): Generator<Tag, undefined> {
  // Most replies have no tag, and `matchAll` copies the whole pattern first.
  if (text.search(ANY_TAG) < 0) return;
  for (const { index, groups: { tag, left, slash, name, right } = {} } of text.matchAll(pattern)) {
    if (tag === undefined) continue;
    const lower = tag.toLowerCase();
    const closer = name
      ? `${left}/${name.toLowerCase()}${right}`
      : (PAIRS.find(([open]) => open === lower)?.[1] ?? lower);
    yield { index, end: index + tag.length, closer, isClosing: name ? slash === "/" : closer === lower };
  }
}

export const allTags = (text: string): Generator<Tag, undefined> => tagsMatching(text, ANY_TAG);
export const tagsOutsideCode = (text: string): Generator<Tag, undefined> => tagsMatching(text, CODE_OR_TAG);

const XML_NAME = new RegExp(`^</(?:\\w+:)?(?:${WORDS})>$`);

/** Whether an XML document might well have an element of this name. */
export const mayBeXml = ({ closer }: Tag): boolean => XML_NAME.test(closer);
