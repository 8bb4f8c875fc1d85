/** A `DiscordClient` without SDK or network. */
import type { ChatAdapter } from "@crumble/gateway/adapter";
import { Effect, Queue } from "effect";
import { makeDiscordAdapter } from "../adapter.ts";
import { ClientEvent, type Failure, type Request } from "../client.ts";
import { IDS, World } from "./simulator/world.ts";

export interface FakeDiscord {
  /** The real adapter, on this fake. */
  readonly adapter: ChatAdapter;
  /** Builds payloads. */
  readonly world: World;
  readonly requests: ReadonlyArray<Request>;
  /** What the next requests get, in turn. When it is empty they succeed with a new ID. */
  readonly answers: Array<Effect.Effect<unknown, Failure>>;
  /** What a new client emits first: by default, a good login. */
  greeting: ReadonlyArray<ClientEvent>;
  /** Reaches every open client. */
  readonly emit: (event: ClientEvent) => void;
  readonly openClients: () => number;
}

export const makeFakeDiscord = (): FakeDiscord => {
  const world = new World(2);
  const requests: Array<Request> = [];
  const clients = new Set<Queue.Queue<ClientEvent>>();

  const request = (made: Request): Effect.Effect<unknown, Failure> =>
    Effect.suspend(() => {
      requests.push(made);
      return fake.answers.shift() ?? Effect.succeed({ id: world.nextId() });
    });

  const open = Effect.gen(function* () {
    const events = yield* Queue.unbounded<ClientEvent>();
    yield* Effect.acquireRelease(
      Effect.sync(() => clients.add(events)),
      () => Effect.sync(() => clients.delete(events)),
    );
    yield* Queue.offerAll(events, fake.greeting);
    return { events, request, fetchFile: () => Effect.succeed({ status: 404 }) };
  });

  const fake: FakeDiscord = {
    adapter: makeDiscordAdapter(
      () => open,
      () => Effect.succeed(request),
    ),
    world,
    requests,
    answers: [],
    greeting: [
      ClientEvent.Dispatch({ type: "READY", data: { user: { id: IDS.bot }, guilds: [{ id: IDS.guild }] } }),
      ClientEvent.Dispatch({ type: "GUILD_CREATE", data: world.guild() }),
    ],
    emit: (event) => clients.forEach((events) => Queue.offerUnsafe(events, event)),
    openClients: () => clients.size,
  };
  return fake;
};
