// A redacted bundle holds nothing that its page does not show.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mapStrings, tryParse } from "../../src/model/json.ts";
import { hashOf, ID, message, storeWith, text } from "../exporters/records.js";
import { TARGETS, violations } from "../projection/checkers.js";
import { hashes, jsonl, sandbox, TESTDATA } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

/** These fields hold ids, times and turnlog's own words, and a page does not print them as they are. */
const LABELS =
  /^(?:type|role|voice|shape|origin|status|cause|masked|source|time|crc|id|parentId|callId|key|blobs?|provider|model|kind|mediaType)$/;

const wordsOf = (source) => source.match(/[A-Za-z]{4,}/g) ?? [];

/** Exports a redacted bundle, and returns the content of each of its files by name. */
async function redactedFiles(box, store, id) {
  const { path } = await store.export(id, { out: `bundle-${id}`, redact: true });
  const folder = box.path(`bundle-${id}`);
  return {
    path,
    files: Object.keys(hashes(folder)).map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  };
}

test.each(readdirSync(join(TESTDATA, "transcripts")))(
  "every word in a redacted bundle of %s is on its page, and the bundle projects validly",
  async (agent) => {
    const box = sandbox();
    const store = await box.open();
    const { sessions } = await store.import(join(TESTDATA, "transcripts", agent));
    expect(sessions.length).toBeGreaterThan(0);
    for (const { id } of sessions) {
      const page = box.read((await store.export(id, { out: `${id}.html` })).path);
      const shown = page + page.replace(/<[^>]*>/g, "");
      const { path, files } = await redactedFiles(box, store, id);
      const words = [];
      const collect = (value, key) => {
        if (key === "rawInput" && tryParse(value)) mapStrings(tryParse(value), collect);
        // A page has the whole of an artifact, in place of the envelope with its excerpt.
        else if (!LABELS.test(key) && !/\bartifact=\w+ bytes=/.test(value)) words.push(...wordsOf(value));
        return value;
      };
      for (const [, content] of files.filter(([name]) => name.endsWith(".jsonl")))
        for (const line of content.split("\n").filter(Boolean)) mapStrings(JSON.parse(line), collect);
      expect(words.length).toBeGreaterThan(0);
      // `bash -lc SCRIPT` is shown as its script.
      expect(words.filter((word) => !shown.includes(word) && word !== "bash")).toEqual([]);

      const elsewhere = await sandbox().open();
      const [copy] = (await elsewhere.import(path)).sessions;
      const { messages, toolCalls, toolResults, usage } = await store.inspect(id);
      expect(copy).toMatchObject({ messages, toolCalls, toolResults, usage });
      for (const to of TARGETS)
        expect(violations(to, (await elsewhere.project(copy.id, { to })).request), to).toEqual([]);
    }
  },
);

test("a private CLAUDE.md in an attachment is in a whole bundle, and not in a redacted one", async () => {
  const box = sandbox();
  const session = claudeCode();
  session.prompt("merge the PR");
  const files = [{ path: "/home/dev/.claude/CLAUDE.md", type: "User", content: "PRIVATE memory" }];
  session.add("attachment", { attachment: { type: "instructions", files } });
  session.say("Merged.");
  const store = await box.open();
  await store.import(box.write("in.jsonl", jsonl(session.lines)));
  expect(box.read((await store.export(uuid(1), { out: "whole" })).path)).toContain("PRIVATE");
  const redacted = String((await redactedFiles(box, store, uuid(1))).files);
  expect(redacted).toContain("Merged.");
  expect(redacted).not.toMatch(/PRIVATE|CLAUDE/);
});

test("earlier versions, attached files, metadata and unknown fields are left out", async () => {
  const box = sandbox();
  const file = "PRIVATE attached file";
  const amends = { seq: 5, toolCalls: 0, toolResults: 0 };
  const store = await storeWith(
    box,
    { title: "PRIVATE first title", metadata: { user: "PRIVATE" }, group: "PRIVATE", later: "PRIVATE" },
    [
      message("user", [text("PRIVATE misread prompt")]),
      { type: "rewind", to: 1, cause: "reread" },
      message("user", [text("read this"), { type: "file", mediaType: "text/plain", blob: hashOf(file) }], {
        blobs: [hashOf(file)],
        metadata: { user: "PRIVATE" },
      }),
      message("assistant", [text("PRIVATE draft")]),
      message("assistant", [{ ...text("final reply"), extra: { citation: "PRIVATE" } }], { amends }),
      { type: "update", title: "present title" },
      { type: "custom", kind: "PRIVATE", data: "PRIVATE" },
      { type: "foreign", kind: "PRIVATE", native: "PRIVATE" },
      { type: "from-the-future", body: "PRIVATE" },
    ],
    [file],
  );
  const redacted = String((await redactedFiles(box, store, ID)).files);
  for (const kept of ["read this", "Not shown: text/plain", "final reply", "present title"])
    expect(redacted).toContain(kept);
  expect(redacted).not.toContain("PRIVATE");
});
