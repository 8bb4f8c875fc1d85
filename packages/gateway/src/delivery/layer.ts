/** Sends messages to the platform, each once and within its limits. */
import { Layer } from "effect";
import { Attempts } from "./attempts.ts";
import { Delivery } from "./delivery.ts";
import { Sender } from "./sender.ts";

export const deliveryStage = Delivery.layer.pipe(
  Layer.provideMerge(Sender.layer),
  Layer.provideMerge(Attempts.layer),
);
