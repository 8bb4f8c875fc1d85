import { defineConfig } from "vitest/config";

// The gateway follows the proxy variables, and the tests must reach only their own servers.
const NO_PROXIES = { http_proxy: "", https_proxy: "", HTTP_PROXY: "", HTTPS_PROXY: "" };

/** `STORE_TESTS` is a glob, such as `test/races.test.ts`, for trying the gateway's other tests on PostgreSQL. */
const storeTests = process.env.STORE_TESTS
  ? [process.env.STORE_TESTS]
  : [
      "test/{store-contract,store-isolation,simulation}.test.ts",
      "test/{*races,recovery,catch-up,joining,edits,receipts,delivery,owner-will,triggers}.test.ts",
    ];

const shared = { env: NO_PROXIES, testTimeout: 180_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    root: import.meta.dirname,
    globalSetup: "support/global-setup.ts",
    projects: [
      {
        test: { ...shared, name: "store", root: `${import.meta.dirname}/../../gateway`, include: storeTests },
      },
      {
        test: {
          ...shared,
          name: "cluster",
          root: import.meta.dirname,
          include: ["*.test.ts"],
          fileParallelism: false,
          // A runner that is starved of CPU loses its locks, so nothing runs beside these.
          sequence: { groupOrder: 1 },
          expect: { poll: { timeout: 90_000 } },
        },
      },
    ],
  },
});
