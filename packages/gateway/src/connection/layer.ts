/** The link to one platform, and what every later stage has to know about it. */
import { Layer } from "effect";
import { Absence } from "./absence.ts";
import { Access } from "./access.ts";
import { Connection } from "./connection.ts";
import { Cooldowns } from "./cooldowns.ts";
import { Inbox } from "./inbox.ts";
import { Recovery } from "./recovery.ts";
import { Waits } from "./waits.ts";

export const connectionStage = Absence.layer.pipe(
  Layer.provideMerge(Connection.layer),
  Layer.provideMerge(Layer.mergeAll(Access.layer, Cooldowns.layer, Inbox.layer, Recovery.layer, Waits.layer)),
);
