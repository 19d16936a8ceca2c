import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connected } from "../integrations/mcp/client.js";
import { appendTurns } from "../projection/histories.js";
import { mendEverything } from "../support/doctor.js";
import { BIN, FORMATS, jsonl, ROOT, sandbox, until } from "../support/sandbox.js";
import { codex } from "../support/transcripts.js";
import { append, calling, configure, equipped, LIST, read, search, write } from "../tools/calling.js";

const logOf = (box, { id }) => join(box.home, "sessions", `${id}.notes`);
const contents = async (store, session) =>
  (await store.notes(session)).map(({ name, content }) => `${name}=${content}`);

test.each([false, true])(
  "notes are written, appended to, listed and searched (ephemeral: %s)",
  async (ephemeral) => {
    const { box, session, ok, pages } = await equipped({ ephemeral });
    const odd = "\ufeffhalf \ud83d\u0000";
    await ok("notes", write("handoff/ci.md", "one "));
    await ok("notes", append("handoff/b", odd));
    await ok("notes", write("z", "two"));
    expect(await ok("notes", append("handoff/ci.md", "TWO é", 1))).toMatchObject({
      revision: 2,
      bytes: 10,
      replayed: false,
    });

    expect(await calling(session.tools().call).ok("notes", read("handoff/ci.md"))).toMatchObject({
      content: "one TWO é",
      revision: 2,
    });
    expect((await ok("notes", read("handoff/b"))).content).toBe(odd);
    const listed = await pages("notes", { ...LIST, prefix: "handoff/", limit: 1 });
    expect(listed.map(({ files }) => files.map(({ name }) => name))).toEqual([
      ["handoff/b"],
      ["handoff/ci.md"],
    ]);
    const found = await pages("notes", search("two", { limit: 1 }));
    expect(found.flatMap(({ matches }) => matches.map(({ snippet }) => snippet))).toEqual([
      "one TWO é",
      "two",
    ]);
    expect(existsSync(logOf(box, session))).toBe(!ephemeral);
  },
);

test("a note belongs to one session and one agent", async () => {
  const { store, session, ok } = await equipped();
  await ok("notes", write("a", "mine"));
  for (const tools of [
    session.tools({ agent: "reviewer" }),
    (await store.session("t", { parent: "s" })).tools(),
  ]) {
    const other = calling(tools.call);
    expect(await other.refused("notes", read("a"))).toContain("no note");
    await other.ok("notes", write("a", "theirs"));
  }
  expect(await store.notes("s")).toMatchObject([
    { agent: "default", content: "mine" },
    { agent: "reviewer", content: "theirs" },
  ]);
});

test("a stale revision is refused with the current one", async () => {
  const { store, ok, refused } = await equipped();
  expect(await refused("notes", write("a", "x", 3))).toContain("current revision is 0");
  await ok("notes", write("a", "one"));
  await ok("notes", write("a", "two", 1));
  for (const stale of [0, 1, 3])
    expect(await refused("notes", append("a", "x", stale))).toContain('of "a" is 2');
  expect(await contents(store, "s")).toEqual(["a=two"]);
});

test("a call that is repeated writes once, after a restart too", async () => {
  const { store, session, ok, refused } = await equipped();
  const first = await ok("notes", append("a", "x"), { callId: "c1" });
  await ok("notes", append("a", "y", 1), { callId: "c2" });
  expect(await refused("notes", append("a", "z", 2), { callId: "c1" })).toContain(
    "call c1 has made another change",
  );
  await session.close();
  const resumed = await store.session("s");
  const again = calling(resumed.tools().call);
  await resumed.append({ role: "user", content: "go on" });
  expect(await again.ok("notes", append("a", "x"), { callId: "c1" })).toEqual({ ...first, replayed: true });
  // A server that numbers each reply's calls from the start.
  await again.ok("notes", append("a", "z", 2), { callId: "c1" });
  expect(await contents(store, "s")).toEqual(["a=xyz"]);
});

test.each([
  "",
  "/etc/passwd",
  "../up",
  "a/../b",
  "a//b",
  "a/",
  ".env",
  "C:\\x",
  "a b",
  "é",
  "a\n",
  "x".repeat(65),
  `${"abc/".repeat(64)}d`,
])("%j is no name", async (name) => {
  const { box, session, refused } = await equipped();
  expect(await refused("notes", write(name, "x"))).toContain("no name for a note");
  expect(existsSync(logOf(box, session))).toBe(false);
});

test("the limits hold to the byte, and a full scope can still be made smaller", async () => {
  const { session, ok, refused, pages } = await equipped();
  const full = "é".repeat(128 * 1024);
  for (const name of "abcd") await ok("notes", write(name, full));
  expect(await refused("notes", append("a", "x", 1))).toContain("262144 bytes, not 262145");
  expect(await refused("notes", write("e", "x"))).toContain("1048576 bytes, not 1048577");
  const all = await pages("notes", read("a"));
  expect([all.length, all.map(({ content }) => content).join("") === full]).toEqual([9, true]);
  await ok("notes", write("a", "", 1));
  expect(await refused("notes", { ...read("a"), cursor: all[0].next_cursor })).toContain("has changed");
  for (let n = 5; n <= 100; n++) await ok("notes", write(`n${n}`, "x"));
  expect(await refused("notes", write("one-more", "x"))).toContain("100 notes");
  await ok("notes", write("n5", "y", 1));
  await calling(session.tools({ agent: "other" }).call).ok("notes", write("a", full));
});

test("two processes that race on one note have one winner each time, beside a running writer", async () => {
  const { box, store } = await equipped();
  const servers = await Promise.all([0, 1].map(() => connected(box, ["--session", "s"])));
  let expected = "";
  for (let revision = 0; revision < 40; revision++) {
    const results = await Promise.all(
      servers.map(({ call }, n) => call("notes", append("race", `${n}`, revision))),
    );
    expect(results.filter(({ isError }) => isError)).toEqual([
      { isError: true, text: expect.stringContaining(`is ${revision + 1},`) },
    ]);
    expected += results.findIndex(({ isError }) => !isError);
  }
  expect(await store.notes("s")).toMatchObject([{ revision: 40, content: expected }]);
});

test("what was acknowledged survives a kill, and a torn tail costs nothing else", async () => {
  const { box, store, session } = await equipped();
  await session.close();
  const writer = box.program(`
    const tools = (await (await openStore()).session("s")).tools();
    for (let n = 0; ; n++) {
      const { isError } = await tools.call("notes", { action: "append_to_file", name: "a", content: n + ",", expected_revision: n });
      if (!isError) await new Promise((done) => process.stdout.write(n + ",", done));
    }`);
  await until(() => writer.out.includes("20,"));
  writer.kill("SIGKILL");
  await writer.ended;
  const path = logOf(box, session);
  appendFileSync(path, readFileSync(path).subarray(0, 30));
  const [{ content, revision }] = await store.notes("s");
  expect(content.startsWith(writer.out)).toBe(true);
  await calling((await store.session("s")).tools().call).ok("notes", append("a", "end", revision));
  expect(await contents(store, "s")).toEqual([`a=${content}end`]);
  expect([statSync(path).mode & 0o777, statSync(`${path}.torn`).size]).toEqual([0o600, 30]);
});

test("the doctor finds damage, which costs one change, and its fix lets collection go on", async () => {
  const { box, store, session, ok } = await equipped();
  for (const [n, text] of ["first ", "SECOND ", "third"].entries()) await ok("notes", append("a", text, n));
  await ok("notes", write("b", "whole"));
  await session.close();
  expect(box.json(["--doctor"]).findings).toEqual([]);
  const path = logOf(box, session);
  writeFileSync(path, readFileSync(path, "latin1").replace("SECOND", "SECONd"), "latin1");

  expect((await store.doctor()).findings).toMatchObject([{ about: "notes" }]);
  expect(mendEverything(box)).toBe(1);
  expect(await store.notes("s")).toMatchObject([
    { content: "first third", revision: 3, incomplete: true },
    { content: "whole", incomplete: false },
  ]);
  expect(readFileSync(`${path}.torn`, "latin1")).toContain("SECONd");
  box.ok(["--gc", "--yes"]);
});

test("notes outlast compaction, drop, rename, conversion, reindexing and being switched off", async () => {
  const { box, store, session, ok } = await equipped();
  await appendTurns(session, 1, 3);
  await ok("notes", write("a", "kept"));
  await session.drop();
  await session.compact();
  await session.close();
  configure(box, { continuity: false });
  for (const command of [
    "--convert-session s --to jsonl",
    "--rename-session s --as t",
    "--reindex",
    "--gc --yes",
  ])
    box.ok(command.split(" "));
  expect(box.ok(["--notes", "t", "a"])).toBe("kept\n");
  expect(await calling((await store.session("t")).tools().call).ok("notes", read("a"))).toMatchObject({
    content: "kept",
  });
});

test("and a sync, even of a file that was rewritten", async () => {
  const box = sandbox();
  configure(box, { continuity: true });
  const agent = codex();
  const save = (lines) => {
    box.write(join(box.userHome, ".codex/sessions/2026/03/02/rollout-a.jsonl"), jsonl(lines));
    box.ok(["--sync"]);
  };
  agent.prompt("one");
  save(agent.lines);
  const [{ id }] = box.json(["--list-sessions", "--all-projects"]).sessions;
  await (await connected(box, ["--session", id])).ok("notes", write("a", "kept"));
  agent.prompt("two");
  save(agent.lines.toSpliced(1, 1));
  expect(box.json(["--inspect-session", id]).messages).toBe(2);
  expect(box.json(["--notes", id]).notes).toMatchObject([{ content: "kept" }]);
});

test("a fork starts with the notes as they were where it left, and then has its own", async () => {
  const { store, session, ok } = await equipped();
  const { seq } = await session.append({ role: "user", content: "one" });
  await ok("notes", write("a", "early"));
  await session.append({ role: "assistant", content: "two" });
  await ok("notes", write("a", "late", 1));
  await store.fork("s", "past", { at: seq });
  await store.fork("s", "present");
  await calling((await store.session("past")).tools().call).ok("notes", append("a", " and own", 1));
  expect(await Promise.all(["s", "past", "present"].map((name) => contents(store, name)))).toEqual([
    ["a=late"],
    ["a=early and own"],
    ["a=late"],
  ]);
});

test("they go with a deleted session, and a server cannot write one for it afterwards", async () => {
  const { box, store, session } = await equipped();
  await session.close();
  const server = await connected(box, ["--session", "s"]);
  await server.ok("notes", write("a", "x"));
  await store.delete("s");
  expect(await server.refused("notes", write("a", "x"))).toContain("deleted");
  expect(readdirSync(join(box.home, "sessions"))).toEqual([]);
});

describe.each(FORMATS)("in a %s bundle", (to) => {
  async function exported() {
    const scene = await equipped();
    await scene.ok("notes", write("a", "parent's"));
    await calling((await scene.store.session("child", { parent: "s" })).tools().call).ok(
      "notes",
      write("b", "child's"),
    );
    const save = async () => (await scene.store.export("s", { out: "out", to })).path;
    const elsewhere = sandbox();
    configure(elsewhere, { continuity: true });
    return { ...scene, save, path: await save(), there: await elsewhere.open() };
  }

  test("they arrive with their sessions, grow with a later export, and come with a copy", async () => {
    const { box, ok, save, there } = await exported();
    await there.import(box.path("out"));
    await ok("notes", append("a", " own", 1));
    await there.import(await save());
    const { sessions } = await there.import(await save(), { as: "copy" });
    for (const [parent, child] of [["s", "child"], sessions.map(({ id }) => id)])
      expect([await contents(there, parent), await contents(there, child)]).toEqual([
        ["a=parent's own"],
        ["b=child's"],
      ]);
  });

  test("a file of notes that is changed or missing refuses the import", async () => {
    const { box, path, there } = await exported();
    box.write(
      "out/s.notes",
      Buffer.from(box.read("out/s.notes", "latin1").replace("parent", "PARENT"), "latin1"),
    );
    await expect(there.import(path)).rejects.toThrow(/s\.notes has changed/);
    rmSync(box.path("out/s.notes"));
    await expect(there.import(path)).rejects.toThrow(/s\.notes is missing/);
    expect((await there.list({ allProjects: true })).total).toBe(0);
  });

  test("neither side's notes are written over by the other's", async () => {
    const { box, session, ok, save, path, there } = await exported();
    await there.import(path);
    const continued = await there.session("s", { workdir: box.cwd });
    await calling(continued.tools().call).ok("notes", write("a", "theirs", 1));
    await continued.close();
    await there.import(path);
    await ok("notes", write("a", "ours", 1));
    await expect(there.import(await save())).rejects.toMatchObject({ code: "conflict" });
    expect(await contents(there, "s")).toEqual(["a=theirs"]);
    rmSync(logOf(box, session));
    await expect(save()).rejects.toThrow(
      /s\.notes is there already, and has records that the store no longer has/,
    );
  });
});

test("--notes lists and prints, as text, with secrets masked unless --raw", async () => {
  const { box, session, ok } = await equipped();
  const text = "\x1b[2JDB_PASSWORD=hunter2hunter2";
  await ok("notes", write("handoff/ci.md", text));
  expect(box.ok(["--notes", "s"])).toMatch(/^NAME +AGENT +REVISION.*\nhandoff\/ci.md +default +1 /);
  expect(box.ok(["--notes", "--continue", "handoff/ci.md"])).toBe("␛[2JDB_PASSWORD=[REDACTED]\n");
  expect(box.ok(["--notes", "s", "handoff/ci.md", "--raw"])).toBe(text);
  await calling(session.tools({ agent: "b" }).call).ok("notes", write("handoff/ci.md", "b's"));
  expect(box.run(["--notes", "s", "handoff/ci.md"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--agent"),
  });
  expect(box.json(["--notes", "s", "handoff/ci.md", "--agent", "b"])).toMatchObject({ content: "b's" });
  expect(
    [["--notes", "s", "none"], ["--notes"], ["--notes", "s", "a", "b"]].map((args) => box.run(args).status),
  ).toEqual([1, 2, 2]);
});

test.each([
  ["a fork", ["--fork-session", "origin", "--as", "copy"]],
  ["an imported copy", ["--import-session", "bundle", "--as", "copy"]],
])("%s that is killed has its notes, or leaves nothing after a collection", async (_, args) => {
  const box = sandbox();
  const store = await box.open({ settings: { continuity: true } });
  const origin = await store.session("origin");
  await origin.tools().call("notes", write("plan", "kept"));
  await origin.close();
  await store.export("origin", { out: "bundle" });
  const killed = ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN, ...args];
  let kills = 0;
  for (let signal = true; signal; ) {
    ({ signal } = box.exec(process.execPath, killed, { env: { KILL_AT: String(++kills) } }));
    if ((await store.list()).total === 1) continue;
    expect(await contents(store, "copy"), `write ${kills}`).toEqual(["plan=kept"]);
    await store.delete("copy");
  }
  expect(kills).toBeGreaterThan(4);
  for (const name of readdirSync(join(box.home, "tmp"))) utimesSync(join(box.home, "tmp", name), 0, 0);
  await store.gc();
  const logs = readdirSync(join(box.home, "sessions")).filter((name) => name.endsWith(".notes"));
  expect(logs).toEqual([`${origin.id}.notes`]);
});
