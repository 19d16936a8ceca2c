import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openStore } from "../../../dist/lib/index.js";
import { mutateBytes, mutateJson } from "./mutate.js";

const SAMPLES = fileURLToPath(new URL("../../../testdata/transcripts", import.meta.url));
const PROVIDERS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"];

function mutated(random, name, bytes) {
  if (random.below(5) === 0) return mutateBytes(random, bytes);
  if (!name.endsWith(".jsonl")) return JSON.stringify(mutateJson(random, JSON.parse(bytes)), null, 1);
  const lines = String(bytes)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return mutateJson(random, lines)
    .map((line) => `${JSON.stringify(line ?? null)}\n`)
    .join("");
}

export async function fuzzer(source) {
  const folder = join(SAMPLES, source);
  const files = readdirSync(folder, { recursive: true }).filter((name) => /\.\w+$/.test(name));
  const [main] = files.filter((name) => !/subagents|\.meta\.|\.usage\./.test(name)).sort();
  const store = await openStore({ durability: "process", onWarning() {} });
  return async (random) => {
    rmSync(join(store.home, "sessions"), { recursive: true, force: true });
    cpSync(folder, "source", { recursive: true });
    const path = join("source", main);
    // Half of the time it is a file that was imported before, and has changed since.
    if (random.below(2) === 0) await store.import(path, { index: false });
    const name = random.pick([main, main, ...files]);
    writeFileSync(join("source", name), mutated(random, name, readFileSync(join(folder, name))));
    let imported;
    try {
      imported = await store.import(path);
    } catch (error) {
      if (error.name !== "TurnlogError" || !["bad_input", "too_large"].includes(error.code)) throw error;
      return "refused";
    }
    assert.deepEqual(imported.failed, []);
    for (const { id, damaged, usage } of imported.sessions) {
      assert.equal(damaged, 0);
      assert(Number.isFinite(usage.input + usage.output), "usage is no number");
      for await (const { seq } of store.events(id)) assert(seq > 0);
      await store.project(id, { to: random.pick(PROVIDERS) });
    }
    const again = await store.import(path, { index: false });
    assert.deepEqual(
      again.sessions.filter(({ added }) => added > 0),
      [],
      "importing it again added records",
    );
    return "taken";
  };
}
