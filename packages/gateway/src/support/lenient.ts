/** Schemas for the parts of a payload that an adapter can do without, so that an odd one never costs the whole. */
import { Effect, Schema, SchemaGetter } from "effect";

const LeftOut = Schema.Unknown.pipe(
  Schema.decodeTo(Schema.optionalKey(Schema.Never), {
    decode: SchemaGetter.omit(),
    encode: SchemaGetter.omit(),
  }),
);

/** A field that counts as left out when it is null or of another shape. As a union, it costs nothing when it is absent. */
export const optional = <S extends Schema.Top>(
  schema: S,
): Schema.optionalKey<Schema.Union<[S, typeof LeftOut]>> =>
  Schema.optionalKey(Schema.Union([schema, LeftOut]));

/** A value that is null when it is of another shape. */
export const orNull = <A>(schema: Schema.Codec<A, unknown>): Schema.Codec<A | null, unknown> =>
  Schema.NullOr(schema).pipe(Schema.catchDecoding(() => Effect.succeedSome(null)));

/** A list without its odd items. */
export const listOf = <A>(item: Schema.Codec<A, unknown>): Schema.Codec<ReadonlyArray<A>, unknown> =>
  Schema.Array(orNull(item)).pipe(
    // The items have been checked. With `item` here, a nested list would be checked again at each level.
    Schema.decodeTo(Schema.Any, {
      decode: SchemaGetter.transform((items) => items.filter((one) => one !== null)),
      encode: SchemaGetter.passthrough(),
    }),
  );
