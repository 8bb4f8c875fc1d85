/** Effect builds each layer only once, whatever its inputs. Without this, two accounts in a process would share a store. */
import { Effect, Function, Layer } from "effect";
import { AccountId } from "./database.ts";

/** Builds `layer` once for each account and each instance of `service`. */
export const layerPer = <Id, A, E, R>(
  service: Effect.Effect<object, never, Id>,
  layer: Layer.Layer<A, E, R>,
): Layer.Layer<A, E, R | Id> => {
  const copiesFor = Function.memoize(() => new Map<string, Layer.Layer<A, E, R>>());
  return Layer.fromBuild((memoMap, scope) =>
    Effect.flatMap(Effect.all([service, AccountId]), ([instance, account]) => {
      const copies = copiesFor(instance);
      const copy = copies.get(account) ?? Layer.suspend(() => Layer.fresh(layer));
      copies.set(account, copy);
      return Layer.buildWithMemoMap(copy, memoMap, scope);
    }),
  );
};
