// Runs this folder's tests on Node 22 or later, with this folder's vitest, which LangGraph's own suite imports.
import { spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { newerNode } from "../agents/drivers/programs.js";
import build from "../support/build.js";
import install from "./install.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const node = newerNode();
process.env.PATH = [dirname(node), process.env.PATH].join(delimiter);
install();
build();
const vitest = [here("node_modules/vitest/vitest.mjs"), "run", "--config", here("vitest.config.js")];
process.exitCode = spawnSync(node, [...vitest, ...process.argv.slice(2)], { stdio: "inherit" }).status ?? 1;
