#!/usr/bin/env node
import { runBundle, useSupportedNode } from "./launcher.js";

await useSupportedNode();
await runBundle();
