/** What simulators share: an HTTP server on 127.0.0.1, and waiting for its state to change without polling. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";

/** A request whose body has been read to its end. */
export type Handler = (request: IncomingMessage, body: Buffer, response: ServerResponse) => unknown;

export interface Watcher {
  /** Runs every waiting probe again. */
  readonly changed: () => void;
  /** Gives the first truthy result of `probe`, which runs now and after each change. */
  readonly waitFor: <A>(probe: () => A | false | undefined) => Promise<NonNullable<A>>;
}

export const makeWatcher = (): Watcher => {
  const checks = new Set<() => void>();
  return {
    changed: () => checks.forEach((check) => check()),
    waitFor: (probe) =>
      new Promise((resolve) => {
        const check = (): void => {
          const found = probe();
          if (!found) return;
          checks.delete(check);
          resolve(found);
        };
        checks.add(check);
        check();
      }),
  };
};

/** A socket that opens or closes counts as a change. */
export interface Loopback extends Watcher {
  readonly server: Server;
  readonly onRequest: (handler: Handler) => void;
  /** As `127.0.0.1:PORT`. */
  readonly address: string;
  /** How many are open. */
  readonly sockets: () => number;
  readonly stop: () => Promise<void>;
}

export const startLoopback = async (port = 0): Promise<Loopback> => {
  const watcher = makeWatcher();
  const sockets = new Set<Socket>();
  const server = createServer({ keepAliveTimeout: 120_000 }).on("connection", (socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      sockets.delete(socket);
      watcher.changed();
    });
    watcher.changed();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    ...watcher,
    server,
    onRequest: (handler) =>
      server.on("request", (request, response) => {
        const chunks: Array<Buffer> = [];
        request.on("data", (chunk: Buffer) => chunks.push(chunk));
        request.on("end", () => handler(request, Buffer.concat(chunks), response));
      }),
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    sockets: () => sockets.size,
    stop: async () => {
      server.close();
      for (const socket of sockets) socket.destroy();
      await watcher.waitFor(() => sockets.size === 0);
    },
  };
};
