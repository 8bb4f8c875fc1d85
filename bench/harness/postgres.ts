/** The same PostgreSQL as the tests have. */
export { freePort } from "../../packages/cluster/test-cluster/support/free-port.ts";
export { postgresPrograms } from "../../packages/cluster/test-cluster/support/postgres-programs.ts";
export { PostgresServer } from "../../packages/cluster/test-cluster/support/postgres-server.ts";
