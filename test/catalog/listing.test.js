import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonLines } from "../../src/storage/json-lines.ts";
import { Database } from "../../src/storage/sqlite.ts";
import { sandbox, TESTDATA } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });
const names = (box, ...args) => box.json(["--list-sessions", ...args]).sessions.map(({ name }) => name);

function writeByHand(box, index, ...more) {
  const id = `20260101-000000-${index.toString(16).padStart(6, "0")}`;
  const time = new Date(Date.UTC(2026, 0, 1, 0, index)).toISOString();
  const header = {
    seq: 1,
    time,
    type: "header",
    format: 1,
    id,
    source: "turnlog",
    name: `s${index}`,
    workdir: box.cwd,
  };
  const records = [header, ...more.map((record, at) => ({ seq: at + 2, time, ...record }))];
  box.write(join(box.home, "sessions", `${id}.jsonl`), Buffer.concat(records.map(jsonLines.encode)));
}

test("lists this workspace's roots, and reaches the rest through its filters", () => {
  const box = sandbox();
  const [other, inner] = [join(box.root, "other"), box.path("src/deep")];
  for (const folder of [other, inner]) mkdirSync(folder, { recursive: true });
  box.append("first", [user("a")], "--profile", "plan");
  box.append("child", [user("b")], "--parent", "first");
  box.ok(["--session", "second"], { cwd: inner });
  box.ok(["--session", "away"], { cwd: other });
  box.append("first", [user("c")]);
  writeByHand(box, 1, { type: "update", archived: true, group: "team" });
  box.ok(["--import-session", join(TESTDATA, "transcripts/codex")]);

  expect(names(box)).toEqual(["first", "second"]);
  expect(names(box, "--sort", "created")).toEqual(["second", "first"]);
  expect(names(box, "--no-roots")).toEqual(["first", "second", "child"]);
  expect(names(box, "--children", "first", "--archived")).toEqual(["child"]);
  expect(names(box, "--profile", "plan")).toEqual(["first"]);
  expect([names(box, "--archived"), names(box, "--all", "--group", "team")]).toEqual([["s1"], ["s1"]]);
  expect(names(box, "--workdir", other)).toEqual(["away"]);
  expect(names(box, "--project", box.json(["--list-sessions"], { cwd: other }).project.id)).toEqual(["away"]);
  expect([
    names(box, "--project", "/home/dev/shop"),
    names(box, "--all-projects", "--source", "codex"),
  ]).toEqual([[null], [null]]);
  expect(box.run(["--list-sessions", "-n", "1"]).stderr).toMatch(/1 more.*\n2 sessions in other projects/);
  expect(box.json(["--inspect-session"]).name).toBe("first");
  expect(box.json(["--rename-session", "--continue", "--as", "newest"]).profile).toBe("plan");
  expect(box.json(["--search-sessions", "b"]).total).toBe(1);
  expect(box.json(["--search-sessions", "b", "--roots"]).total).toBe(0);
});

test("knows every one of 10,000 transcripts, and says how many it did not show", () => {
  const box = sandbox();
  for (let index = 0; index < 10_000; index++) writeByHand(box, index);
  const { stdout, stderr } = box.run(["--list-sessions"]);
  expect(stdout.trimEnd().split("\n")).toHaveLength(101);
  expect(stderr).toContain("9900 more");
  expect(box.json(["--list-sessions", "-n", "1"])).toMatchObject({
    total: 10_000,
    sessions: [{ name: "s9999" }],
  });
});

test("follows files that are copied in, changed and removed by hand", () => {
  const [box, elsewhere] = [sandbox(), sandbox({ TURNLOG_FORMAT: "jsonl" })];
  const found = (word) => box.json(["--search-sessions", word]).sessions.map(({ name }) => name);
  box.append("here", [user("narwhal")]);
  elsewhere.append("visitor", [user("narwhal okapi")]);
  expect(found("narwhal")).toEqual(["here"]);
  const copy = join(box.home, "sessions", "any name.jsonl");
  copyFileSync(elsewhere.json(["--inspect-session"]).transcript, copy);
  expect([found("okapi"), found("okapi")]).toEqual([["visitor"], ["visitor"]]);
  writeFileSync(copy, readFileSync(copy, "utf8").replace("okapi", "tapir"));
  expect([found("okapi"), found("tapir")]).toEqual([[], ["visitor"]]);
  rmSync(copy);
  expect([found("tapir"), names(box, "--all-projects")]).toEqual([[], ["here"]]);
});

test.each([
  ["garbage", (index) => writeFileSync(index, "not a database ".repeat(999))],
  ["cut short", (index) => writeFileSync(index, readFileSync(index).subarray(0, 9000))],
  ["zeroed after its first page", (index) => writeFileSync(index, readFileSync(index).fill(0, 4096))],
  ["a folder", (index) => rmSync(index) ?? mkdirSync(index)],
])("gives the same answers when the index is %s", (_, harm) => {
  const box = sandbox();
  box.append("work", [user("narwhal")]);
  const answers = () => [box.json(["--search-sessions", "narwhal"]), box.json(["--list-sessions"])];
  const before = answers();
  harm(join(box.home, "index.db"));
  expect(answers()).toEqual(before);
});

test("appending and listing do not wait for a process that has the index locked", () => {
  const box = sandbox();
  box.append("old", [user("a")]);
  box.ok(["--list-sessions"]);
  const db = new Database(join(box.home, "index.db"));
  db.transaction(0, () => {
    box.append("new", [user("b")]);
    box.append("new", [user("c")]);
    expect(box.json(["--list-sessions"]).sessions).toMatchObject([
      { name: "new", messages: 2 },
      { name: "old" },
    ]);
  });
  db.close();
});
