/** Every agent in the registry keeps and counts what its reader does not understand. */
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { AGENTS } from "../../src/agents/registry.ts";
import { recognize } from "../../src/operations/import/detect.ts";
import { SiblingFiles } from "../../src/operations/import/sibling-files.ts";
import { importLines } from "../support/importing.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { sample } from "./homes.js";

/** An entry that is new whichever field an agent tells its entries apart by. */
const NOVEL = { type: "dream", role: "dream", source: "dream", action: "dream", of: "albatross" };

/** Returns the agent's largest sample of a main session that is JSON text. */
async function sampleOf(id) {
  const paths = readdirSync(sample(id), { recursive: true })
    .filter((name) => /\.(?:jsonl?|traj)$/.test(name))
    .map((name) => join(sample(id), name))
    .sort((a, b) => readFileSync(b).length - readFileSync(a).length);
  for (const path of paths) {
    const found = await recognize({}, path, new SiblingFiles());
    if (found.kind === "foreign" && !found.identity.parentKey && !(found.reader.replay && path.endsWith("l")))
      return found;
  }
  throw new Error(`testdata/transcripts/${id} has no sample.`);
}

/** Returns the sample's text with `NOVEL` after its last entry. */
function withNovelEntry({ path, snapshot }) {
  const text = readFileSync(path, "utf8");
  if (!snapshot) return text + jsonl([NOVEL]);
  const document = JSON.parse(text);
  const { messages, requests, steps, history } = document;
  (messages ?? requests ?? steps ?? history ?? document).push(NOVEL);
  return JSON.stringify(document);
}

describe.each(AGENTS.map(({ id }) => id))("%s", (id) => {
  test("a new kind of entry is kept, and counted by the import and the doctor", async () => {
    const source = await sampleOf(id);
    const { box, store, summary, records } = await importLines(withNovelEntry(source), basename(source.path));
    expect(summary.source).toBe(id);
    expect(JSON.stringify(records)).toContain("albatross");
    expect(box.warnings.filter(({ code }) => code === "unknown_kind")).toHaveLength(1);
    expect((await store.doctor()).unknown.map(({ kinds }) => Object.values(kinds))).toEqual([[1]]);
  });

  test("calls whose results are all missed are counted, unless the agent records none", async () => {
    const { path, reader } = await sampleOf(id);
    const { read } = reader;
    onTestFinished(() => Object.assign(reader, { read }));
    const missed = (part) => (part.type === "tool_result" ? { type: "text", text: "output" } : part);
    reader.read = (...args) =>
      [read(...args)].flat().map(({ draft, ...entry }) => ({
        ...entry,
        draft: draft.type === "message" ? { ...draft, content: draft.content.map(missed) } : draft,
      }));
    const box = sandbox();
    const store = await box.open();
    const { sessions } = await store.import(box.write(basename(path), readFileSync(path)));
    const calls = id === "cursor" ? 0 : sessions[0].toolCalls;
    const expected = calls > 0 ? [{ "tool call with no result": calls }] : [];
    expect(
      (await store.doctor()).unknown.map(({ kinds }) => kinds),
      id,
    ).toEqual(expected);
    expect(box.warnings.filter(({ code }) => code === "unknown_kind")).toHaveLength(expected.length);
  });
});

test("Cursor's transcript lacks results by design, also as one JSON list", async () => {
  const lines = readFileSync((await sampleOf("cursor")).path, "utf8")
    .trim()
    .split("\n");
  const { box, summary } = await importLines(`[${lines}]`);
  expect([summary.toolCalls, box.warnings]).toEqual([1, []]);
});

test("a first call that is still running is no sign of drift", async () => {
  const call = (id) => ({ role: "assistant", content: [{ type: "tool_use", id, name: "ls", input: {} }] });
  const { box, store } = await importLines(
    JSON.stringify([{ role: "user", content: "Look" }, call("a"), call("b")]),
  );
  expect([box.warnings, (await store.doctor()).unknown]).toEqual([[], []]);
});
