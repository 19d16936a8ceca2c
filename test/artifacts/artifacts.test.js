import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { excerpt } from "../../src/sessions/artifacts/envelope.ts";
import { collect, hashes, jsonl, sandbox } from "../support/sandbox.js";
import { codex } from "../support/transcripts.js";

const call = (id, name) => ({ role: "assistant", content: [{ type: "tool_call", id, name, input: {} }] });
const lastResult = (box) =>
  box.json(["--session-events", "work", "--raw"]).events.findLast(({ role }) => role === "tool").content[0];

function offloaded(box, content, fields) {
  box.append("work", [{ role: "tool", callId: "c", content, ...fields }]);
  const result = lastResult(box);
  return {
    ...result,
    envelope: result.content[0].text,
    id: /artifact=(\w+)/.exec(result.content[0].text)?.[1],
  };
}

test("the envelope of a long log has its start, its failure, its totals, its exit code and what was left out", () => {
  const box = sandbox();
  const lines = Array.from({ length: 2500 }, (_, index) => `ok ${index} handles errors in case ${index}`);
  lines[1300] = "FAIL parser.test.ts > keeps the last field";
  const log = `${lines.join("\n")}\nTests: 1 failed, 2499 passed\n`;
  const { envelope, id } = offloaded(box, log, { exitCode: 1 });
  expect(envelope).toMatch(
    new RegExp(`^status=error exit=1 path=\\S+ artifact=${id} bytes=${log.length} lines=2501\n`),
  );
  for (const piece of ["ok 0 handles", `1301: ${lines[1300]}`, "Tests: 1 failed, 2499 passed"])
    expect(envelope).toContain(piece);
  expect(envelope).toMatch(/omitted: \d+ lines, \d+ characters/);
  expect(envelope.length).toBeLessThan(2200);
  expect(box.read(/path=(\S+)/.exec(envelope)[1])).toBe(log);
  expect(box.read(".turnlog/.gitignore")).toBe("*\n");
  expect(box.ok(["--read-artifact", id, "--raw"])).toBe(log);
  expect(box.ok(["--read-artifact", id, "--offset", "1301", "--limit", "1"])).toBe(`${lines[1300]}\n`);
  expect(box.ok(["--grep-artifact", id, "--pattern", "^FAIL|^Tests"])).toBe(
    `1301:${lines[1300]}\n2501:Tests: 1 failed, 2499 passed\n`,
  );
});

test("an excerpt never cuts a character in two, and is never empty", () => {
  for (let budget = 120; budget < 140; budget++) {
    for (const text of [
      "😀".repeat(500),
      `x${"😀".repeat(200)} error: ${"😀".repeat(300)}`,
      "\n".repeat(999),
    ]) {
      expect(excerpt(text, budget).isWellFormed()).toBe(true);
      expect(excerpt(text, budget)).toContain("omitted");
    }
  }
});

test("one enormous line is read whole, a page at a time", async () => {
  const box = sandbox();
  const line = `x${"😀ab".repeat(25_000)}needle${"cd".repeat(500)}`;
  const [{ id }, store, pages] = [offloaded(box, line), await box.open(), []];
  for (let cursor; cursor !== null; { cursor } = pages.at(-1))
    pages.push(await store.readArtifact(id, { cursor }));
  expect(pages.map(({ text }) => text).join("")).toBe(line);
  expect(pages.filter(({ text }) => text.length > 16_000 || !text.isWellFormed())).toEqual([]);
  const [match] = (await store.grepArtifact(id, "needle")).matches;
  expect(match.text).toMatch(/^.{1,160}needle.{1,300}$/u);
  expect((await store.readArtifact(id, { cursor: match.cursor })).text.startsWith(match.text)).toBe(true);
  await expect(store.readArtifact(id, { cursor: "c999999999" })).rejects.toMatchObject({ code: "bad_usage" });
});

test("what a retrieval gives is not offloaded again, even by a later process", () => {
  const box = sandbox();
  const { id } = offloaded(box, "y".repeat(100_000));
  for (const name of ["read_artifact", "mcp__turnlog__grep_artifact"]) {
    box.append("work", [call("c", name)]);
    expect(offloaded(box, box.ok(["--read-artifact", id])).artifact).toBeUndefined();
  }
  expect(
    offloaded(box, box.ok(["--read-artifact", id, "--json"]), { callId: "unknown" }).artifact,
  ).toBeUndefined();
});

test("grep pages through its matches, takes a broken pattern as text, and cannot be made to hang", async () => {
  const box = sandbox();
  const [{ id }, store] = [
    offloaded(box, `${"call(a[0])\n".repeat(450)}${"a".repeat(5000)}!`),
    await box.open(),
  ];
  const lines = [];
  for (let page = {}; page.cursor !== null; ) {
    page = await store.grepArtifact(id, "call(", { cursor: page.cursor });
    lines.push(...page.matches.map(({ line }) => line));
  }
  expect(lines).toEqual(Array.from({ length: 450 }, (_, index) => index + 1));
  expect((await store.grepArtifact(id, "a[0]", { limit: 1 })).matches).toHaveLength(1);
  expect((await store.grepArtifact(id, "^(a+)+$")).matches).toEqual([]);
});

test.each([
  [{}, 3000, false],
  [{}, 3001, true],
  [{ TURNLOG_ARTIFACT_CHARS: "500" }, 501, true],
  [{ TURNLOG_ARTIFACT_CHARS: "0" }, 9000, false],
  [{ TURNLOG_LID: "0" }, 9000, false],
  [{ TURNLOG_CONFIG_CONTENT: '{"artifacts":{"byTool":{"Read":10000}}}' }, 9000, false],
  [{ TURNLOG_CONFIG_CONTENT: '{"artifacts":{"byTool":{"Bash":10000}}}' }, 9000, true],
])("with %j, %i characters from Read are offloaded: %s", async (env, chars, expected) => {
  const store = await sandbox(env).open();
  await (await store.session("work")).append([
    call("c", "Read"),
    { role: "tool", callId: "c", content: "z".repeat(chars) },
  ]);
  expect("artifact" in (await collect(store.events("work"))).at(-1).content[0]).toBe(expected);
});

test("an image is stored once, however many compactions and forks repeat it", async () => {
  const box = sandbox();
  const store = await box.open();
  const data = Buffer.from(Array.from({ length: 150_000 }, (_, index) => (index * index) % 251)).toString(
    "base64",
  );
  const message = {
    type: "message",
    role: "user",
    content: [{ type: "input_image", image_url: `data:image/png;base64,${data}` }],
  };
  const session = codex();
  session.item(message);
  for (let count = 0; count < 100; count++)
    session.add("compacted", { message: "", replacement_history: [message] });
  const [{ id }] = (await store.import(box.write("rollout.jsonl", jsonl(session.lines)))).sessions;
  for (let count = 0; count < 20; count++) await store.fork(id, `fork-${count}`);
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };
  await (await store.session("live")).append({ role: "user", content: [image] }, { from: "anthropic" });
  // The bytes themselves, and the URL that the agent's own compactions quote.
  expect(Object.keys(hashes(join(box.home, "blobs")))).toHaveLength(2);
  expect(Number.parseInt(box.exec("du", ["-sk", join(box.home, "sessions")]).stdout, 10)).toBeLessThan(
    21 * 80,
  );
});

test("a damaged artifact is refused, and storing it again mends it", () => {
  const box = sandbox();
  const { id, artifact } = offloaded(box, "w".repeat(4000));
  writeFileSync(join(box.home, "blobs", id.slice(0, 2), artifact.blob), "w".repeat(3999));
  expect(box.run(["--read-artifact", id])).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("is damaged"),
  });
  offloaded(box, "w".repeat(4000));
  expect(box.ok(["--read-artifact", id, "--raw"])).toHaveLength(4000);
  expect(box.run(["--read-artifact", "../../store.log"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no artifact"),
  });
});

test("nothing is written through a .turnlog that a repository made a link", () => {
  const box = sandbox();
  mkdirSync(join(box.root, "elsewhere"));
  symlinkSync(join(box.root, "elsewhere"), box.path(".turnlog"));
  const { envelope, id } = offloaded(box, "v".repeat(4000));
  expect([envelope.includes("path="), readdirSync(join(box.root, "elsewhere"))]).toEqual([false, []]);
  expect(box.ok(["--read-artifact", id, "--raw"])).toHaveLength(4000);
});
