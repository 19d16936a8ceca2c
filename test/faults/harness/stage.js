/** Runs a scene's command in a process of its own, above a disk that misbehaves. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { BIN } from "../../support/sandbox.js";
import { look } from "./oracle.js";
import { using, world } from "./world.js";

const preload = (name) => fileURLToPath(new URL(`./${name}.cjs`, import.meta.url));

async function run(box, scene, seen, { disk = "failing-disk", bin = BIN, onStep, limit, ...fault } = {}) {
  const command = [process.execPath, "--require", preload(disk), bin, ...scene.args];
  const limited = ["sh", "-c", `ulimit -f ${limit}; exec "$@"`, "sh", ...command];
  const [program, ...args] = limit === undefined ? command : limited;
  const child = spawn(program, args, {
    cwd: box.cwd,
    env: { ...box.env, FAULT: JSON.stringify({ root: box.root, ...fault }) },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
    timeout: 60_000,
  });
  const result = { stdout: "", stderr: "", reports: [] };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].on("data", (text) => {
      result[stream] += text;
    });
  }
  createInterface({ input: child.stdio[3] }).on("line", (line) => {
    onStep?.(result.reports.length, child);
    result.reports.push(JSON.parse(line));
  });
  // A child that is killed, or has no use for its input, may not read it.
  child.stdin.on("error", () => {}).end(scene.input?.(box, seen) ?? "");
  const [status, signal] = await once(child, "close");
  return { ...result, status, signal };
}

/** Sets a scene up, and plays it once with no fault to learn what its states are and which steps it takes. */
export async function stage(scene) {
  const box = await world(scene.format, scene);
  const reset = () => [box.reset(), scene.arrange?.(box)];
  reset();
  const before = await look(box);
  const play = (options) => {
    reset();
    return run(box, scene, before, options);
  };
  const { status, stderr, reports: steps } = await play();
  expect(status, stderr).toBe(0);
  expect(steps.length).toBeGreaterThan(2);
  const after = await look(box);
  await using(box, (store) => scene.afterwards?.(box, store));
  const last = await look(box);
  return { box, scene, steps, before, after, last, play, again: (seen) => run(box, scene, seen) };
}
