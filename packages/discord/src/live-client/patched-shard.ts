/**
 * The only code that uses private members of the SDK, whose version is pinned for that reason. The compiler checks
 * their names, and `test/sdk-faults.test.ts` shows each fault on an unpatched shard.
 */
import { type IContextFetchingStrategy, WebSocketShard } from "@discordjs/ws";
import type { WebSocket } from "ws";

export class PatchedShard extends WebSocketShard {
  /** The SDK throws on some malformed frames where nothing can catch it, which would end the process. */
  constructor(strategy: IContextFetchingStrategy, onBadFrame: (error: unknown) => void) {
    super(strategy, 0);
    const onMessage: (...frame: Array<unknown>) => Promise<void> = this["onMessage"].bind(this);
    this["onMessage"] = (...frame: Array<unknown>) => onMessage(...frame).catch(onBadFrame);
  }

  /** Closes the socket at once. `destroy` leaves one open that is still connecting, or whose peer is silent. */
  terminate(): void {
    const socket: WebSocket | null = this["connection"];
    socket?.on("error", () => {}).terminate();
  }
}
