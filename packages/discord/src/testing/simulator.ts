/**
 * A Discord on 127.0.0.1 for the real SDK to talk to. It needs no test runner and no Effect.
 *
 *     const discord = await startSimulator();   // give the adapter discord.apiUrl and discord.token
 *     await discord.connected();
 *     const question = discord.say("hello");    // the owner, by DM
 *     const answer = await discord.nextSent();  // answer.replyTo === question.id
 *     await discord.stop();
 */
import { startLoopback } from "@crumble/gateway/testing/loopback";
import { type Attachments, makeAttachments } from "./simulator/attachments.ts";
import { makeHandler } from "./simulator/http.ts";
import { type Actor, makeInteractions } from "./simulator/interactions.ts";
import { makeMessages } from "./simulator/messages.ts";
import { makePeople, type People, type SayOptions } from "./simulator/people.ts";
import { makeRoutes } from "./simulator/routes.ts";
import { makeSessions, type Sessions } from "./simulator/sessions.ts";
import type { Controls, Sent, State } from "./simulator/state.ts";
import { type Channel, type Fields, IDS, World } from "./simulator/world.ts";

export { type Call, type Fault, refusal, type Sent, tooManyRequests } from "./simulator/state.ts";
export type { SayOptions } from "./simulator/people.ts";
export type { Message } from "./simulator/world.ts";

export interface SimulatorOptions extends Partial<Controls> {
  /** How many text channels the server has. Default: 4. */
  readonly channels?: number;
  /** Puts a relay in front of it. Gets its port, and gives the `HOST:PORT` that clients are told in its place. */
  readonly relay?: (port: number) => Promise<string>;
}

/** Its `Controls` can be assigned at any time. */
export interface Simulator extends State, People, Omit<Sessions, "upgrade"> {
  /** The value for the `discord:apiUrl` setting. */
  readonly apiUrl: string;
  readonly ids: typeof IDS & { readonly channels: ReadonlyArray<string> };
  readonly deleteMessage: (channelId: string, id: string, options?: Pick<SayOptions, "deliver">) => void;
  readonly attachment: Attachments["add"];
  /** Every address given out so far stops working. Reading the message again gives a new one. */
  readonly expireAttachments: () => void;
  /** Gives the response that the presser sees, if any. Rejects when it is not acknowledged in 3 seconds. */
  readonly press: (
    message: Sent,
    label: string,
    actor?: Pick<Actor, "authorId">,
  ) => Promise<string | undefined>;
  /** Picks a slash command, as `stop` or `model opus`, once it is registered. Otherwise like `press`. */
  readonly command: (line: string, actor?: Actor) => Promise<string | undefined>;
  /** The channel of each request to show typing. */
  readonly typing: () => ReadonlyArray<string>;
  /** `at` is in epoch milliseconds. Default: now. */
  readonly archiveThread: (id: string, at?: number) => void;
  /** Gives the forum's ID. Clients are not told. */
  readonly addForum: () => string;
  /** Changes what the REST API says of a channel, such as its `permission_overwrites`. Sends are not affected. */
  readonly editChannel: (id: string, fields: Partial<Channel>) => void;
  /** What the REST API says that each role may do, by role ID. `ids.guild` is @everyone. */
  readonly rolePermissions: Map<string, bigint>;
  /** Open TCP connections, REST and gateway alike. */
  readonly sockets: () => number;
  /** The first truthy value of `probe`, which is asked again after each request, frame and socket change. */
  readonly waitFor: <A>(probe: () => A | false | undefined) => Promise<A>;
  /** Waits until a client has identified or resumed. */
  readonly connected: () => Promise<void>;
  /** The bot's messages in order, one per call, whether or not they were deleted since. */
  readonly nextSent: () => Promise<Sent>;
  readonly stop: () => Promise<void>;
}

export const startSimulator = async (options: SimulatorOptions = {}): Promise<Simulator> => {
  const { channels = 4, relay, ...controls } = options;
  const state: State = {
    token: "c2ltdWxhdGVkLWJvdA.Sim0ne.not-a-real-token-0123456789abcdef",
    contentIntent: true,
    interactionsUrl: null,
    invited: true,
    historyPermission: true,
    uploadPermission: true,
    rateLimits: false,
    nonceMemoryMs: 180_000,
    heartbeatMs: 41_250,
    fileBytesPerSecond: Infinity,
    budgetResetsAt: Date.now() + 86_400_000,
    fault: undefined,
    socketFault: undefined,
    onSent: undefined,
    ...controls,
    sent: [],
    everSent: [],
    commands: [],
    calls: [],
    counts: { upgrades: 0, identifies: 0, resumes: 0, rateLimited: 0 },
  };

  const { server, onRequest, sockets, changed, waitFor, stop, ...own } = await startLoopback();
  const address = relay ? await relay(Number(own.address.split(":")[1])) : own.address;
  const world = new World(channels);
  const { upgrade, ...sessions } = makeSessions(state, world, `ws://${address}`, changed);
  const attachments = makeAttachments(world, `http://${address}`);
  const messages = makeMessages(state, world, attachments, sessions.dispatch);
  const interactions = makeInteractions(world, sessions.dispatch);
  const route = makeRoutes(state, world, messages, attachments, interactions, `ws://${address}`);
  onRequest(makeHandler(state, route, changed));
  server.on("upgrade", upgrade);

  let taken = 0;

  const actions: Omit<Simulator, keyof State> = {
    ...sessions,
    ...makePeople(world, attachments, sessions.dispatch),
    apiUrl: `http://${address}/api`,
    ids: { ...IDS, channels: world.channelIds },
    deleteMessage: (channelId, id, { deliver = true } = {}) => void messages.remove(channelId, id, deliver),
    attachment: attachments.add,
    expireAttachments: attachments.expire,
    press: interactions.press,
    command: async (line, actor) => {
      const [name = "", value] = line.split(/ (.*)/s);
      const registered = await waitFor(() => state.commands.find((command) => command.name === name));
      const [option] = (registered.options ?? []) as ReadonlyArray<Fields>;
      if (value ? !option : option?.required)
        throw new Error(`/${name} ${value ? "takes no" : "needs an"} argument.`);
      return interactions.command(
        name,
        value ? [{ type: option?.type, name: option?.name, value }] : [],
        actor,
      );
    },
    typing: () => state.calls.flatMap(({ path }) => /^\/channels\/(\d+)\/typing$/.exec(path)?.[1] ?? []),
    archiveThread: (id, at = Date.now()) =>
      sessions.dispatch("THREAD_UPDATE", { ...world.archiveThread(id, at) }),
    addForum: () => world.addForum().id,
    editChannel: (id, fields) => world.editChannel(id, fields),
    rolePermissions: world.rolePermissions,
    sockets,
    waitFor,
    connected: async () => void (await waitFor(() => sessions.live() > 0)),
    nextSent: () => {
      const index = taken++;
      return waitFor(() => state.everSent[index]);
    },
    stop,
  };
  return Object.assign(state, actions);
};
