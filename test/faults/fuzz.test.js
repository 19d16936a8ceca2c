import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "../../src/agents/registry.ts";
import { FORMATS, ROOT, sandbox } from "../support/sandbox.js";
import { FULL, randomFor, SEED, sample, tally, trial } from "./harness/scale.js";

const HEAP_MB = 256;
/** Buffers and SQLite are outside the heap, so the kernel limits the whole process too. */
const DATA_KB = 1024 * 1024;
/** No case takes a second. One that takes this long has hung, or is quadratic. */
const CASE_MS = 20_000;
const count = tally();

const sources = AGENTS.map(({ id }) => id);

test.each([
  ...FORMATS.map((format) => ["frames", format, FULL ? 2000 : 150]),
  ...sample(randomFor("fuzz"), sources, 3).map((source) => ["importers", source, FULL ? 250 : 15]),
  ["queries", "search", FULL ? 4000 : 150],
  ["patches", "apply_patch", FULL ? 4000 : 150],
])("mutated %s neither crash, hang nor exhaust memory (%s)", async (fuzzer, variant, cases) => {
  const { cwd, env } = sandbox();
  const node = [process.execPath, `--max-old-space-size=${HEAP_MB}`, join(ROOT, "test/faults/fuzz/run.js")];
  const args = [...node, fuzzer, variant, SEED, 0, cases].map(String);
  const child = spawn("sh", ["-c", `ulimit -d ${DATA_KB}; exec "$@"`, "sh", ...args], { cwd, env });
  const watchdog = setTimeout(() => child.kill("SIGKILL"), CASE_MS);
  let [out, err] = ["", ""];
  child.stdout.on("data", (text) => {
    out += text;
    watchdog.refresh();
  });
  child.stderr.on("data", (text) => {
    err += text;
  });
  const [status, signal] = await once(child, "close");
  clearTimeout(watchdog);
  await trial(`case ${out.split("\n").at(-1)}`, () =>
    expect([status, signal], err.slice(0, 3000)).toEqual([0, null]),
  );
  // Mutations that were all refused at the door would show little.
  const taken = out.match(/taken/g).length;
  expect(taken).toBeGreaterThan(cases / 50);
  count(`fuzzed ${fuzzer}`, out.match(/\n/g).length);
});
