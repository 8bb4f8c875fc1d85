/** A relay on loopback that makes a server seem far away. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface LinkOptions {
  readonly roundTripMs: number;
  /** Each way takes half the round trip, give or take up to this share of that. */
  readonly jitter: number;
}

export interface Link {
  /** As `127.0.0.1:PORT`. */
  readonly address: string;
  readonly close: () => void;
}

/** One for TCP and one for TLS 1.3, before the first byte of a request can leave. */
const HANDSHAKE_ROUND_TRIPS = 2;

/** Passes on each chunk, and then the end, at the time that `arrival` gives. As in TCP, none overtakes another. */
const carry = (from: Socket, to: Socket, arrival: () => number): void => {
  let ahead: Promise<unknown> = Promise.resolve();
  const later = (deliver: () => void): void => {
    const due = new Promise((resolve) => setTimeout(resolve, Math.max(0, arrival() - performance.now())));
    ahead = Promise.all([ahead, due]).then(deliver);
  };
  from.on("data", (chunk) => later(() => to.write(chunk)));
  from.on("close", () => later(() => to.end()));
  // A close follows each error.
  from.on("error", () => {});
};

/** `target` is a port of 127.0.0.1. */
export const openLink = async (target: number, { roundTripMs, jitter }: LinkOptions): Promise<Link> => {
  const sockets = new Set<Socket>();
  const oneWay = (): number => (roundTripMs / 2) * (1 + jitter * (2 * Math.random() - 1));

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: target, noDelay: true });
    for (const socket of [near, far]) sockets.add(socket.on("close", () => sockets.delete(socket)));
    let readyAt = performance.now();
    for (let trip = 0; trip < HANDSHAKE_ROUND_TRIPS; trip++) readyAt += oneWay() + oneWay();
    const arrival = (): number => Math.max(performance.now(), readyAt) + oneWay();
    carry(near, far, arrival);
    carry(far, near, arrival);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
};
