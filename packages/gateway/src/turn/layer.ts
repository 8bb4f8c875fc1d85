/** Puts a question to its bot, and shows the owner what happens meanwhile. */
import { Layer } from "effect";
import { Approvals } from "./approvals.ts";
import { Files } from "./files.ts";
import { LiveView } from "./live-view.ts";
import { OwnerWill } from "./owner-will.ts";
import { Previews } from "./previews.ts";
import { Turns } from "./turns.ts";

export const turnStage = Turns.layer.pipe(
  Layer.provideMerge(Layer.mergeAll(LiveView.layer, OwnerWill.layer)),
  Layer.provideMerge(Layer.mergeAll(Approvals.layer, Files.layer, Previews.layer)),
);
