import { defineConfig } from "vitest/config";

// Apart from `npm test`, because it installs from the registry.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    include: ["installed.ts"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
