import { chmodSync, mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { codex, pi } from "../support/transcripts.js";

test("an object with a key named toString, where a word belongs, costs only its line", async () => {
  const session = codex();
  session.add({ toString: 1 }, {});
  session.prompt("still read");
  const { summary, box } = await importLines(session.lines);
  expect(summary.title).toBe("still read");
  const input = jsonl([{ role: "user", content: [{ type: { toString: 1 } }] }]);
  expect(box.run(["--append", "live"], { input }).stderr).toContain("Line 1 was not appended");
});

test.each([
  ["is too long", `/${"x".repeat(300)}`],
  ["has a NUL", "/a\0b"],
])("a folder that %s does not stop the store's reports", async (_, cwd) => {
  const session = pi({ cwd });
  session.say("hello");
  const { store, summary } = await importLines(session.lines);
  expect([summary.workdir, (await store.usage()).total.output]).toEqual([null, 10]);
});

test("a folder of another user's does not stop the store's reports", () => {
  const box = sandbox();
  mkdirSync(box.path("../theirs"), { mode: 0 });
  const session = pi({ cwd: box.path("../theirs/app") });
  session.say("hello");
  box.ok(["--import-session", box.write("pi.jsonl", jsonl(session.lines))]);
  const { status, stderr } = box.runUnprivileged(["--usage"]);
  chmodSync(box.path("../theirs"), 0o700);
  expect([status, stderr]).toEqual([0, ""]);
});
