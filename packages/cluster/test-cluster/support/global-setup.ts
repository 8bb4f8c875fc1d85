/** One PostgreSQL for the whole run, named by `TEST_POSTGRES_URL`. A test that stops a server starts its own. */
import { PostgresServer } from "./postgres-server.ts";

export default async (): Promise<() => Promise<void>> => {
  // This one never crashes, so a sync would only slow the tests.
  const server = await PostgresServer.start({ fsync: "off", max_connections: 300 });
  process.env.TEST_POSTGRES_URL = server.url;
  return () => server.stop();
};
