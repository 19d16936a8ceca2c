import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { hashes, jsonl, sandbox, until } from "../support/sandbox.js";
import { claudeCode, codex, pi, uuid } from "../support/transcripts.js";
import { zstd } from "../support/zstd.js";
import { atHome, conversation, GEMINI, opencodeDatabase, opencodeExport, sampleLines } from "./homes.js";

const CLAUDE = (n = 1) => `.claude/projects/-app/${uuid(n)}.jsonl`;
const ROLLOUT = `sessions/2026/03/02/rollout-2026-03-02T10-00-00-${uuid(2)}.jsonl`;

function talk(session, ...prompts) {
  for (const text of prompts) {
    session.prompt(text);
    session.say(`re: ${text}`);
  }
  return session.lines;
}

function everyAgent(
  box,
  at = { claude: ".claude", codex: ".codex", pi: ".pi/agent", gemini: ".", data: ".local/share" },
) {
  atHome(box, `${at.claude}/projects/-app/${uuid(1)}.jsonl`, talk(claudeCode(), "one"));
  atHome(box, `${at.codex}/${ROLLOUT}`, talk(codex(), "two"));
  atHome(box, `${at.pi}/sessions/--app--/t_${uuid(3)}.jsonl`, talk(pi(), "three"));
  atHome(box, `${at.gemini}/.gemini/tmp/shop/chats/${basename(GEMINI)}`, sampleLines(GEMINI));
  atHome(box, `${at.gemini}/.gemini/tmp/shop/logs.json`, "[]");
  const { db, save } = opencodeDatabase(join(box.userHome, at.data, "opencode/opencode.db"));
  save(opencodeExport());
  db.close();
}

const total = ({ agents }, field) => agents.reduce((sum, agent) => sum + agent[field], 0);
const transcripts = (box) => hashes(join(box.home, "sessions"), (path) => path.endsWith(".msgpack"));
const listed = async (store) =>
  (await store.list({ allProjects: true, roots: false, archived: "both", limit: 1000 })).sessions;
/** A file that was written within the clock's last tick is looked at again, however it is stamped. */
const settled = () => sleep(80);

test("an empty store offers the histories that it finds, and a sync takes them and only reads", () => {
  const box = sandbox();
  everyAgent(box);
  const before = hashes(box.userHome);
  expect(box.run(["--list-sessions"]).stderr).toMatch(
    /Claude Code \(1 file\), Codex .*Gemini CLI .*pi .*opencode .*turnlog --sync/,
  );
  expect(existsSync(box.home)).toBe(false);

  expect(box.ok(["--sync"]).match(/ +1 +1 +0 /g)).toHaveLength(5);
  const after = transcripts(box);
  expect(box.run(["--sync"]).stderr).toBe("Nothing new.\n");
  expect(transcripts(box)).toEqual(after);
  expect(hashes(box.userHome)).toEqual(before);
  expect(box.run(["--list-sessions"]).stderr).not.toContain("--sync");
});

test("with no history it says where it looked", () => {
  const box = sandbox();
  expect(box.run(["--sync"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(join(box.userHome, ".codex/sessions")),
  });
});

test("each agent's own variable moves its folder", async () => {
  const box = sandbox();
  everyAgent(box, { claude: "a", codex: "b", pi: "c", gemini: "d", data: "e" });
  const [CLAUDE_CONFIG_DIR, CODEX_HOME, GEMINI_CLI_HOME, XDG_DATA_HOME] = [..."abde"].map((name) =>
    join(box.userHome, name),
  );
  const store = await box.open({
    env: { CLAUDE_CONFIG_DIR, CODEX_HOME, PI_CODING_AGENT_DIR: "~/c", GEMINI_CLI_HOME, XDG_DATA_HOME },
  });
  expect((await store.sync()).agents.map(({ created }) => created).filter(Boolean)).toEqual([1, 1, 1, 1, 1]);
});

test("a source that grows, is cut, is rewritten and is removed costs neither history nor name", async () => {
  const box = sandbox();
  const store = await box.open();
  const path = atHome(box, CLAUDE(), talk(claudeCode(), "a"));
  await store.sync();
  await store.rename(uuid(1), "mine");
  const grown = talk(claudeCode(), "a", "b");
  for (const lines of [grown, grown.slice(0, 1), talk(claudeCode(), "a", "b", "c")]) {
    atHome(box, CLAUDE(), lines);
    await store.sync();
  }
  rmSync(path);
  expect(await store.sync()).toMatchObject({ failed: [] });
  expect(await conversation(store, "mine")).toEqual(["a", "re: a", "b", "re: b", "c", "re: c"]);
});

test("a deleted session stays deleted, with its later subagents, until it is imported by name", async () => {
  const box = sandbox();
  const store = await box.open();
  const path = atHome(box, CLAUDE(), talk(claudeCode(), "a"));
  await store.sync();
  await store.delete((await listed(store))[0].id);
  atHome(box, CLAUDE(), talk(claudeCode(), "a", "b"));
  atHome(
    box,
    `.claude/projects/-app/${uuid(1)}/subagents/agent-k.jsonl`,
    talk(claudeCode({ agentId: "k" }), "look"),
  );
  await store.sync();
  expect(await listed(store)).toEqual([]);

  await store.import(path);
  atHome(box, CLAUDE(), talk(claudeCode(), "a", "b", "c"));
  await store.sync();
  expect((await listed(store)).map(({ messages }) => messages).sort()).toEqual([2, 6]);
});

test("a bad file is named at every sync, and the rest are imported", () => {
  const box = sandbox();
  const bad = atHome(box, CLAUDE(1), "not JSON\n");
  atHome(box, CLAUDE(2), "");
  atHome(box, CLAUDE(3), talk(claudeCode({ id: uuid(3) }), "a"));
  for (const created of [1, 0]) {
    const { status, stdout, stderr } = box.run(["--sync", "--json"]);
    expect(JSON.parse(stdout).failed).toMatchObject([{ path: bad, code: "bad_input" }]);
    expect([status, total(JSON.parse(stdout), "created")]).toEqual([1, created]);
    expect(stderr).toContain(bad);
  }
});

test("a file that trips an importer up does not stop the others", async () => {
  const box = sandbox();
  const bad = atHome(box, CLAUDE(1), [{ type: { toString: 1 } }]);
  atHome(box, CLAUDE(2), talk(claudeCode(), "a"));
  const synced = await (await box.open()).sync();
  expect([synced.failed.map(({ path }) => path), total(synced, "created")]).toEqual([[bad], 1]);
});

describe("sync.jsonl", () => {
  async function synced() {
    const box = sandbox();
    const store = await box.open();
    everyAgent(box);
    // Half a line draws a warning whenever the file is read.
    appendFileSync(join(box.userHome, CLAUDE()), '{"type":');
    await settled();
    await store.sync();
    box.warnings.length = 0;
    return { box, store, memo: join(box.home, "sync.jsonl") };
  }

  test("spares a file that has not changed from being read, and can be lost or damaged", async () => {
    const { box, store, memo } = await synced();
    const [report, before] = [await store.sync(), transcripts(box)];
    expect(box.warnings).toEqual([]);
    for (const harm of [rmSync, (path) => writeFileSync(path, readFileSync(path).fill("7", 60, 70))]) {
      harm(memo);
      expect(await store.sync()).toEqual(report);
      expect(box.warnings.splice(0)).toHaveLength(1);
    }
    expect(transcripts(box)).toEqual(before);
  });

  test("is added to, is written afresh once it is mostly out of date, and may end in half a line", async () => {
    const { box, store, memo } = await synced();
    const first = readFileSync(memo, "utf8");
    const grow = async (n) => {
      atHome(box, CLAUDE(n), talk(claudeCode({ id: uuid(n) }), `more ${n}`));
      await settled();
      expect(total(await store.sync(), "created")).toBe(1);
    };
    await grow(40);
    expect(readFileSync(memo, "utf8").slice(0, first.length)).toBe(first);
    writeFileSync(memo, first.repeat(100));
    await grow(41);
    expect(readFileSync(memo).length).toBeLessThan(2 * first.length);
    appendFileSync(memo, '{"version":');
    await grow(42);
    expect(readFileSync(memo, "utf8")).not.toContain('{"version":{');
    await store.sync();
    expect(box.warnings).toEqual([]);
  });

  test("does not hide that a transcript was lost or damaged", async () => {
    const { store } = await synced();
    const [lost, harmed] = await Promise.all([uuid(2), uuid(3)].map((id) => store.inspect(id)));
    rmSync(lost.transcript);
    const bytes = readFileSync(harmed.transcript);
    writeFileSync(
      harmed.transcript,
      bytes.fill(0, bytes.indexOf("re: three"), bytes.indexOf("re: three") + 4),
    );
    await store.sync();
    expect(await conversation(store, lost.id)).toEqual(["two", "re: two"]);
    expect(await conversation(store, harmed.id)).toEqual(["three", "re: three"]);
  });
});

test("a rollout that Codex compresses, archives and names is still one session", async () => {
  const box = sandbox();
  const store = await box.open();
  const path = atHome(box, `.codex/${ROLLOUT}`, talk(codex(), "a"));
  await store.sync();
  rmSync(path);
  atHome(box, `.codex/archived_sessions/${basename(path)}.zst`, zstd(jsonl(talk(codex(), "a", "b"))));
  await settled();
  await store.sync();
  for (const title of ["first name", "second name"]) {
    appendFileSync(
      join(box.userHome, ".codex/session_index.jsonl"),
      jsonl([
        { id: uuid(2), thread_name: title },
        { id: uuid(9), thread_name: "other" },
      ]),
    );
    await store.sync();
    expect(await listed(store)).toMatchObject([{ title, messages: 4 }]);
  }
  expect(readdirSync(join(box.home, "tmp"))).toEqual([]);
});

test("a compressed file that is cut short, or is a bomb, is refused", async () => {
  const box = sandbox();
  const store = await box.open();
  const packed = zstd(jsonl(talk(codex(), "a")));
  await expect(store.import(box.write("cut.zst", packed.subarray(0, -9)))).rejects.toThrow(
    /cannot be unpacked/,
  );
  packed[6] &= ~1;
  // Each of these blocks is four bytes that stand for 128 KiB of spaces.
  const bomb = Buffer.concat([packed, Buffer.from("02001020".repeat(100_000), "hex")]);
  await expect(
    store.import(box.write("bomb.zst", bomb.subarray(0, packed.length + 40_000))),
  ).rejects.toMatchObject({ code: "too_large" });
  expect(await listed(store)).toEqual([]);
});

test("syncs that are killed, and syncs that race, end as one quiet sync does", async () => {
  const box = sandbox();
  for (let n = 1; n <= 60; n++) {
    const session = claudeCode({ id: uuid(n) });
    session.tool("Bash", { command: "make" }, `line ${n}\n`.repeat(900));
    atHome(box, CLAUDE(n), talk(session, "a", "b"));
  }
  const sessions = join(box.home, "sessions");
  for (const files of [3, 60]) {
    const child = box.start(["--sync"]);
    await until(() => existsSync(sessions) && readdirSync(sessions).length >= files);
    child.kill("SIGKILL");
    await child.ended;
  }
  const racing = [box.start(["--sync"]), box.start(["--sync"])];
  expect(await Promise.all(racing.map(({ ended }) => ended))).toEqual([
    [0, null],
    [0, null],
  ]);

  const [store, quiet] = [await box.open(), await box.open({ home: join(box.root, "quiet") })];
  await quiet.sync();
  const facts = async (each) => (await listed(each)).map((session) => ({ ...session, transcript: null }));
  expect(await facts(store)).toEqual(await facts(quiet));
  expect(Object.values(hashes(join(box.home, "blobs"))).sort()).toEqual(
    Object.values(hashes(join(quiet.home, "blobs"))).sort(),
  );
});

test("a sync that is large enough to index on a second thread indexes everything, once", () => {
  const box = sandbox();
  for (let n = 1; n <= 12; n++) {
    const session = claudeCode({ id: uuid(n) });
    session.prompt(`zebra${n} okapi`);
    session.add("progress", { data: "x".repeat(800_000) });
    atHome(box, CLAUDE(n), session.lines);
  }
  expect(box.run(["--sync", "--json"])).toMatchObject({ status: 0, stderr: "" });
  const { hits } = box.json(["--search-sessions", "okapi"]);
  expect(hits.filter(({ role }) => role === "user")).toHaveLength(12);
});

test("--watch imports an agent that turns up later, and names a bad file once", async () => {
  const box = sandbox();
  atHome(box, CLAUDE(), "not JSON\n");
  const child = box.start(["--sync", "--watch"]);
  await until(() => child.err.includes("Watching"));
  atHome(box, `.codex/${ROLLOUT}`, talk(codex(), "zebra"));
  await until(() => child.out.includes("Codex: 1 new session"));
  expect(box.json(["--search-sessions", "zebra"]).total).toBe(1);
  expect(child.err.match(/not a transcript/g)).toHaveLength(1);
});

test("store.watch yields only news, and ends when its signal aborts", async () => {
  const box = sandbox();
  const stop = new AbortController();
  const records = [];
  for await (const synced of (await box.open()).watch({ intervalMs: 5, signal: stop.signal })) {
    records.push(total(synced, "created"));
    setTimeout(
      () => (records.length === 1 ? atHome(box, CLAUDE(), talk(claudeCode(), "a")) : stop.abort()),
      50,
    );
  }
  expect(records).toEqual([0, 1]);
});

test.skipIf(!CORPUS)(
  "real transcripts that grow, are rewritten and are removed end as a clean import does",
  async () => {
    const box = sandbox();
    const [store, clean] = [await box.open(), await box.open({ home: join(box.root, "clean") })];
    const folders = {
      "claude-code": ".claude/projects",
      codex: ".codex/sessions",
      pi: ".pi/agent/sessions/app",
      gemini: ".gemini/tmp/app/chats",
    };
    for (const [format, folder] of Object.entries(folders))
      cpSync(join(CORPUS, format), join(box.userHome, folder), { recursive: true });
    const files = corpusFiles(...Object.keys(folders)).map(({ name, format }) => {
      const path = join(box.userHome, folders[format], name.slice(format.length));
      return { path, text: readFileSync(path, "utf8") };
    });
    const { db, save } = opencodeDatabase(join(box.userHome, ".local/share/opencode/opencode.db"));
    const exports = corpusFiles("opencode").map(({ path }) => JSON.parse(readFileSync(path, "utf8")));
    const write = (change, share) => {
      for (const { path, text } of files) {
        rmSync(path);
        writeFileSync(path, path.endsWith(".json") ? text : change(text));
      }
      for (const { info, messages } of exports)
        save({ info, messages: messages.slice(0, messages.length * share) });
    };

    write((text) => text.slice(0, text.indexOf("\n", text.length / 2) + 1 || undefined), 0.5);
    await store.sync({ index: false });
    write((text) => text.replaceAll("\n", "\r\n"), 1);
    expect(await store.sync({ index: false })).toMatchObject({ failed: [] });
    write((text) => text, 1);
    expect(total(await store.sync({ index: false }), "records")).toBe(0);
    db.close();
    await clean.sync({ index: false });
    expect(total(await clean.sync({ index: false }), "records")).toBe(0);
    for (const { path } of files) rmSync(path);
    await store.sync({ index: false });

    const facts = async (each) =>
      (await listed(each)).map((session) => ({
        ...session,
        transcript: null,
        revision: null,
        ...(session.messages === 0 && { createdAt: null, updatedAt: null }),
      }));
    expect(await facts(store)).toEqual(await facts(clean));
    expect(await facts(store)).toHaveLength(files.length + exports.length);
  },
);
