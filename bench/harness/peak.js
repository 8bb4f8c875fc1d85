// Loaded into a command, which ends too soon to be watched from outside.
import { readFileSync, writeFileSync } from "node:fs";

process.on("exit", () => writeFileSync(process.env.BENCH_STATUS ?? "", readFileSync("/proc/self/status")));
