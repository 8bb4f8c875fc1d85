/** Apart from the other schemas, since every server needs it and only some load the API. */
import { Schema } from "effect";

export const SecretReport = Schema.Struct({
  key: Schema.String,
  state: Schema.Literals(["set", "unset", "unreadable"]),
  error: Schema.optional(Schema.String),
  /** The environment variable that overrides the stored value, if it is set. */
  variable: Schema.optional(Schema.String),
});
export type SecretReport = typeof SecretReport.Type;
