/** Finds what was written while the gateway could not hear it, and puts that in the inbox. */
import { Layer } from "effect";
import { CatchUp } from "./catch-up.ts";
import { Reader } from "./reader.ts";
import { Recheck } from "./recheck.ts";

export const catchUpStage = Layer.mergeAll(CatchUp.layer, Recheck.layer).pipe(
  Layer.provideMerge(Reader.layer),
);
