import { collect, jsonl, sandbox } from "./sandbox.js";

/** Imports a file with these lines, or this text, into a new store. */
export async function importLines(lines, name = "transcript.jsonl") {
  const box = sandbox();
  const store = await box.open();
  const path = box.write(name, Array.isArray(lines) ? jsonl(lines) : lines);
  const [summary] = (await store.import(path)).sessions;
  return { box, store, path, summary, records: await collect(store.events(summary.id)) };
}
