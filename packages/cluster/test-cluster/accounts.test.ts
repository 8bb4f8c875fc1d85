// These tests use PostgreSQL here, and SQLite in `npm test`.
export * from "../test/accounts.test.ts";
export * from "../test/starts.test.ts";
