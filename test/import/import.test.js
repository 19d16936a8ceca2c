import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { importLines } from "../support/importing.js";
import { BIN, collect, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, codex, pi } from "../support/transcripts.js";

function conversation(agent, turns = 3) {
  const session = agent();
  for (let turn = 0; turn < turns; turn++) {
    session.prompt(`prompt ${turn} a\u2028b\u2029c\u0085d`);
    session.tool("Bash", { command: `run ${turn}` }, `output ${turn}\n`.repeat(turn === 1 ? 500 : 1));
    session.say(`answer ${turn}`);
  }
  return session.lines;
}

const content = (records) =>
  records.filter(({ type }) => type !== "cursor" && type !== "header").map(({ seq: _, ...record }) => record);
const sessionsIn = (box) =>
  existsSync(join(box.home, "sessions")) ? readdirSync(join(box.home, "sessions")) : [];

describe.each(Object.entries({ claudeCode, codex, pi }))("%s", (_, agent) => {
  const lines = conversation(agent);
  const text = jsonl(lines);

  test("importing twice adds nothing, even from another copy of the file", async () => {
    const { box, store, path, summary, records } = await importLines(lines);
    const before = readFileSync(summary.transcript);
    await store.import(path);
    await store.import(box.write("copy.txt", text.replaceAll("\n", "\r\n")));
    await store.import(box.write("shorter.jsonl", jsonl(lines.slice(0, 4))));
    expect(readFileSync(summary.transcript)).toEqual(before);
    expect(records.find(({ role }) => role === "user").content[0].text).toBe(
      "prompt 0 a\u2028b\u2029c\u0085d",
    );
  });

  test("a file that grows, by whole lines or by pieces of them, ends as if it had been imported once", async () => {
    const whole = await importLines(lines);
    const bytes = Buffer.from(text);
    const first = jsonl(lines.slice(0, 1)).length + 5;
    const { store, path, summary } = await importLines(bytes.subarray(0, first));
    for (let at = first; at < bytes.length; at += 397) {
      const before = readFileSync(summary.transcript);
      appendFileSync(path, bytes.subarray(at, at + 397));
      await store.import(path);
      expect(readFileSync(summary.transcript).subarray(0, before.length)).toEqual(before);
    }
    expect(content(await collect(store.events(summary.id)))).toEqual(content(whole.records));
    expect((await store.inspect(summary.id)).usage).toEqual(whole.summary.usage);
  });

  test("an import that was cut short is finished by the next, with no repeats", async () => {
    const whole = await importLines(lines);
    const { box, store, path, summary } = await importLines(lines.slice(0, 4));
    box.write(path, text);
    await store.import(path);
    truncateSync(summary.transcript, readFileSync(summary.transcript).indexOf("answer 1"));
    await store.import(path);
    expect(content(await collect(store.events(summary.id)))).toEqual(content(whole.records));
  });

  test("a byte order mark, CRLF, blank lines, no last newline and the wrong extension change nothing", async () => {
    const saved = await importLines(
      `\ufeff\r\n${text.replaceAll("\n", "\r\n \r\n").trimEnd()}`,
      "notes.msgpack",
    );
    expect(content(saved.records)).toEqual(content((await importLines(lines)).records));
    expect(saved.box.warnings).toEqual([]);
  });

  test("a damaged line costs that line, and a warning with its number", async () => {
    const { summary: sound } = await importLines(lines);
    for (const index of [0, lines.findIndex((line) => JSON.stringify(line).includes("answer 0"))]) {
      const rows = text.split("\n");
      const { box, summary, records } = await importLines(
        rows.with(index, rows[index].slice(0, 50)).join("\n"),
      );
      expect(box.warnings.filter(({ code }) => code === "bad_line")).toMatchObject([
        { message: expect.stringContaining(`line ${index + 1}:`) },
      ]);
      expect(summary.messages).toBeGreaterThanOrEqual(sound.messages - 1);
      expect(summary.toolCalls).toBe(sound.toolCalls);
      expect(records.map(({ native }) => native)).toContain(rows[index].slice(0, 50));
    }
  });

  test("the archive outlives its source, and keeps the name that it was given", async () => {
    const { box, store, path, summary } = await importLines(lines.slice(0, 5));
    await store.rename(summary.id, "mine");
    box.write(path, text);
    await store.import(path);
    rmSync(path);
    expect((await store.search('"output 1"')).sessions).toMatchObject([{ name: "mine" }]);
  });
});

test("a message that its agent changed is amended, and counted once", async () => {
  const lines = conversation(claudeCode);
  const { box, store, path, summary } = await importLines(lines);
  box.write(path, jsonl(lines).replace("run 2", "ran 2"));
  expect((await store.import(path)).sessions[0]).toMatchObject({
    messages: summary.messages,
    toolCalls: 3,
    usage: summary.usage,
  });
  expect((await collect(store.events(summary.id))).filter(({ amends }) => amends)).toHaveLength(1);
});

test("an 18 MB line is ordinary, and one that nests without end costs only itself", async () => {
  const session = pi();
  session.tool("read", {}, "wide ".repeat(3_600_000));
  const { box, summary } = await importLines(
    `${jsonl(session.lines)}${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}\n`,
  );
  expect(summary.toolResults).toBe(1);
  expect(box.warnings).toMatchObject([{ message: expect.stringMatching(/line 4: it nests deeper/) }]);
});

test("imports that race make one session", async () => {
  const box = sandbox();
  box.write("a.jsonl", jsonl(conversation(codex, 200)));
  const ends = await Promise.all(
    Array.from({ length: 3 }, () => box.start(["--import-session", "a.jsonl"]).ended),
  );
  expect(ends.map(([code]) => code)).toEqual([0, 0, 0]);
  expect(box.json(["--list-sessions", "--all-projects"]).sessions).toMatchObject([{ toolCalls: 200 }]);
});

test.each([
  ["prose", "Dear diary,\nnothing happened.\n", /not a transcript/],
  ["other JSON", '{"name":"app","version":"1.0.0"}\n', /not a transcript/],
  ["binary", Buffer.from(Array.from({ length: 9000 }, (_, index) => (index * 37) % 256)), /not a transcript/],
  ["empty", "", /is empty/],
])("a file of %s is refused, and nothing is imported", (_, bytes, message) => {
  const box = sandbox();
  box.write("in/x.jsonl", bytes);
  expect(box.run(["--import-session", "in/x.jsonl"])).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(box.run(["--import-session", "in"]).status).toBe(1);
  expect(sessionsIn(box)).toEqual([]);
});

test("a full disk leaves no half of a session", () => {
  const box = sandbox();
  box.write("a.jsonl", jsonl(conversation(codex, 400)));
  const full = box.exec("bash", [
    "-c",
    'ulimit -f 100; exec "$@"',
    "-",
    process.execPath,
    BIN,
    "--import-session",
    "a.jsonl",
  ]);
  expect(full).toMatchObject({ status: 1, stderr: expect.stringContaining("No room to write") });
  expect([sessionsIn(box), readdirSync(join(box.home, "tmp"))]).toEqual([[], []]);
  expect(box.json(["--import-session", "a.jsonl"]).sessions[0].toolCalls).toBe(400);
});
