/** Chooses the benchmark. Tables go to standard output, and progress to standard error. */
import { cluster } from "./cluster/cluster.ts";
import { compare } from "./compare/compare.ts";
import { BenchError, printError } from "./harness/report.ts";
import { wide } from "./wide/wide.ts";

// An exit, unlike a signal, runs the handlers that end the children and remove their folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

const args = process.argv.slice(2);
try {
  if (process.platform !== "linux") throw new BenchError("The benchmarks read /proc, so they need Linux.");
  if (args[0] === "wide") await wide(args.slice(1));
  else if (args[0] === "cluster") await cluster(args.slice(1));
  else await compare(args);
  process.exit(0);
} catch (error) {
  printError(error);
  process.exit(1);
}
