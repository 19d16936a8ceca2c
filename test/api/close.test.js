import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { atHome, opencodeDatabase, opencodeExport } from "../import/homes.js";
import { collect, PLAIN_REMOTES, sandbox } from "../support/sandbox.js";
import { claudeCode } from "../support/transcripts.js";

/** Each use runs in a store of its own. What it returns stays reachable, so no garbage collection can help. */
const USES = `{
  "an open session": async (store) => {
    const session = await store.session("chat");
    await session.append({ role: "user", content: "the heron" });
    await session.append({ role: "assistant", content: "flies" });
    return session;
  },
  sync: async (store) => assert.equal((await store.sync()).failed.length, 0),
  queries: async (store) => [await store.list(), await store.search("heron"), await store.usage()],
  "queries on threads": async (store) => [
    await store.scope("user").session("other"),
    await store.list(),
    await store.search("heron"),
  ],
  "a failed query": (store) => assert.rejects(store.inspect("absent")),
  "an abandoned follow": async (store) => {
    const records = store.follow("chat");
    return [records, await records.next()];
  },
  "a waiting follow": async (store) => {
    const records = store.follow("chat", { last: 1 });
    await records.next();
    return [records, records.next()];
  },
  "a waiting watch": async (store) => {
    const syncs = store.watch({ intervalMs: 3_600_000 });
    await syncs.next();
    return [syncs, syncs.next()];
  },
  "abandoned readers": async (store) => {
    const readers = [store.events("chat"), store.log("chat")];
    for (const reader of readers) await reader.next();
    return readers;
  },
  undo: async (store) => {
    await store.workspace().writeFile("a.txt", "text");
    await store.workspace().undo();
  },
  export: (store) => store.export("chat", { out: "out" }),
  backup: async (store) => [await store.push({ remote: "../remote" }), await store.pull({ remote: "../remote" })],
  pack: async (store) => [await store.pack(), await store.messages("chat"), await store.unpack()],
  upkeep: async (store) => [await store.doctor(), await store.reindex(), await store.scrubSecrets(), await store.gc()],
  delete: (store) => store.delete("chat"),
}`;

const PROGRAM = `
  import assert from "node:assert";
  import { readdirSync, readFileSync, readlinkSync } from "node:fs";
  import { dirname } from "node:path";
  const root = dirname(process.cwd());
  const orNothing = (read) => { try { return read(); } catch { return ""; } };
  const descriptors = () => readdirSync("/proc/self/fd");
  const held = () => [
    ...descriptors().map((fd) => orNothing(() => readlinkSync("/proc/self/fd/" + fd))).filter((to) => to.startsWith(root)),
    ...descriptors().flatMap((fd) => orNothing(() => readFileSync("/proc/self/fdinfo/" + fd, "utf8")).match(/^inotify wd/gm) ?? []),
    ...process.report.getReport().workers.map(() => "a thread"),
  ];
  const kept = [];
  const left = {};
  let heldWhileOpen = 0;
  for (const [name, use] of Object.entries(${USES})) {
    const store = await openStore({ durability: "process" });
    kept.push(store, await use(store));
    heldWhileOpen += held().length;
    await store.close();
    if (held().length > 0) left[name] = held();
  }
  console.log(JSON.stringify({ left, heldWhileOpen }));`;

test.runIf(existsSync("/proc/self/fd"))(
  "a closed store leaves no file, watcher or thread open, and lets the process end",
  async () => {
    const box = sandbox(PLAIN_REMOTES);
    const claude = claudeCode();
    claude.prompt("hello");
    atHome(box, ".claude/projects/app/one.jsonl", claude.lines);
    const opencode = opencodeDatabase(join(box.userHome, ".local/share/opencode/opencode.db"));
    opencode.save(opencodeExport());
    opencode.db.close();

    const program = box.program(PROGRAM);
    const [status] = await program.ended;
    expect(status, program.err).toBe(0);
    const { left, heldWhileOpen } = JSON.parse(program.out);
    expect(left).toEqual({});
    expect(heldWhileOpen).toBeGreaterThan(0);
  },
);

test("closing a store ends a follow, and fails a reader that had more to read", async () => {
  const box = sandbox();
  box.append("chat", [{ role: "user", content: "one" }]);
  const store = await box.open();
  const followed = store.follow("chat");
  await followed.next();
  const rest = collect(followed);
  const events = store.events("chat");
  await events.next();
  await store.close();
  expect(await rest).toBeInstanceOf(Array);
  await expect(events.next()).rejects.toThrow(/closed/);
});
