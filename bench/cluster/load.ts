/** Messages spread over all the accounts: a light load for latency, and a heavy one for cost. */
import { setTimeout as sleep } from "node:timers/promises";
import type { PostgresServer } from "../harness/postgres.ts";
import { figure, percentile, range, type Row } from "../harness/report.ts";
import type { Fleet } from "./fleet.ts";
import { cpuDuring } from "./footprint.ts";
import type { Settings } from "./sizes.ts";

/** Questions go out on time whether or not the earlier ones are answered, so a stall counts for all that it delays. */
export const lightLoad = async (fleet: Fleet, { rate, samples }: Settings): Promise<Array<Row>> => {
  const began = performance.now();
  const answers: Array<Promise<number>> = [];
  for (const index of range(samples)) {
    const discord = fleet.discords[index % fleet.discords.length];
    await sleep(Math.max(0, began + (index * 1000) / rate - performance.now()));
    const askedAt = performance.now();
    if (discord) answers.push(fleet.ask(discord).then((at) => at - askedAt));
  }
  const latencies = await fleet.expect("answer", Promise.all(answers));
  return [50, 99].map((rank) => [
    `Question to answer at ${rate} a second, p${rank}`,
    figure(percentile(latencies, rank), " ms"),
  ]);
};

const TABLES = "FROM pg_stat_user_tables WHERE schemaname = 'crumble_gateway'";

const storedBytes = async (postgres: PostgresServer): Promise<number> =>
  Number(await postgres.query(`SELECT sum(pg_total_relation_size(relid)) ${TABLES}`));

/** Without the dead rows that updates leave, whose space PostgreSQL would use again. */
const compactedBytes = async (postgres: PostgresServer): Promise<number> => {
  await postgres.query(
    `VACUUM FULL ${await postgres.query(`SELECT string_agg(relid::regclass::text, ',') ${TABLES}`)}`,
  );
  return storedBytes(postgres);
};

const loggedBytes = async (postgres: PostgresServer): Promise<number> =>
  Number(await postgres.query("SELECT pg_current_wal_lsn() - '0/0'"));

/** Every owner asks again as soon as they are answered. */
export const heavyLoad = async (fleet: Fleet, { messages }: Settings): Promise<Array<Row>> => {
  const { postgres, discords } = fleet;
  const storedBefore = await compactedBytes(postgres);
  const loggedBefore = await loggedBytes(postgres);
  let left = messages;
  let loop = performance.eventLoopUtilization();
  const cpu = await cpuDuring(fleet, async () => {
    loop = performance.eventLoopUtilization();
    const owners = discords.map(async (discord) => {
      while (left-- > 0) await fleet.ask(discord);
    });
    await fleet.expect("answer", Promise.all(owners));
    loop = performance.eventLoopUtilization(loop);
    // What is recorded after the last answer is part of the cost.
    await sleep(200);
  });
  const logged = (await loggedBytes(postgres)) - loggedBefore;
  const grown = (await storedBytes(postgres)) - storedBefore;
  const kept = (await compactedBytes(postgres)) - storedBefore;
  return [
    ["Heavy load, answers a second", figure((1000 * messages) / (loop.active + loop.idle))],
    ["Simulators' busy time in it", figure(100 * loop.utilization, "%")],
    ["CPU of the runners for each message", figure(cpu.runnersMs / messages, " ms")],
    ["CPU of PostgreSQL for each message", figure(cpu.postgresMs / messages, " ms")],
    ["Tables and indexes for each message, as they grew", figure(grown / messages, " bytes")],
    ["Tables and indexes for each message, compacted", figure(kept / messages, " bytes")],
    ["Write-ahead log for each message", figure(logged / messages, " bytes")],
  ];
};
