// An edited prompt goes on in another file, and a fork points at its origin.

import { readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { conversation } from "../import/homes.js";
import { codexThreads } from "../support/codex-threads.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { zstd } from "../support/zstd.js";

/** `expected` has each thread's history, and how many requests it made and inherited. */
async function family(options, afterStep = () => {}) {
  const { files, start } = codexThreads(options);
  const step = async (thread) => {
    await afterStep(files);
    return thread;
  };
  const origin = await step(start().turns("a"));
  await step(origin.turns("b").withdraw("b").turns("cd"));
  const fork = await step(origin.fork().turns("e"));
  await step(origin.withdraw("c").turns("f"));
  await step(fork.withdraw("d").turns("g"));
  const second = await step(fork.fork().turns("h"));
  const anew = await step(origin.fork().withdraw("a").turns("i"));
  const expected = {
    [origin.id]: ["aAfF", 5, 0],
    [fork.id]: ["aAcCgG", 2, 3],
    [second.id]: ["aAcCgGhH", 1, 3],
    [anew.id]: ["iI", 1, 2],
  };
  return { files, fork, expected };
}

const put = (box, { path, lines }) => box.write(join(box.userHome, path), jsonl(lines));
const wipe = (box) => rmSync(join(box.userHome, ".codex"), { recursive: true });
const added = async (store) => (await store.sync()).agents.reduce((sum, { records }) => sum + records, 0);

async function seen(store) {
  const { sessions } = await store.list({ allProjects: true });
  const about = async ({ id, sourceId, usage, inheritedUsage }) => [
    sourceId,
    [(await conversation(store, id)).join(""), usage?.output ?? 0, inheritedUsage?.output ?? 0],
  ];
  return Object.fromEntries(await Promise.all(sessions.map(about)));
}

async function opened() {
  const box = sandbox();
  return { box, store: await box.open() };
}

describe.each([true, false])("with a record of each request: %s", (records) => {
  test("one sync gives each thread its own history, and counts each request once", async () => {
    const [{ box, store }, { files, expected }] = [await opened(), await family({ records })];
    for (const file of files) put(box, file);
    expect(await store.sync()).toMatchObject({ failed: [], unknown: [] });
    expect([await seen(store), box.warnings]).toEqual([expected, []]);
    expect((await store.usage()).total).toMatchObject({ input: 900, output: 9 });
    rmSync(join(box.home, "sync.jsonl"));
    expect(await added(store)).toBe(0);
  });

  test("so does a sync after every step, and no session is read again", async () => {
    const { box, store } = await opened();
    const { expected } = await family({ records }, (files) => {
      for (const file of files) put(box, file);
      return store.sync();
    });
    expect([await seen(store), box.warnings]).toEqual([expected, []]);
    for (const id of Object.keys(expected)) expect((await store.inspect(id)).rereadAt).toBe(null);
  });
});

test.each(["01234567", "76543210", "35170624", "62407153"])(
  "files that turn up in the order %s end the same",
  async (order) => {
    const [{ box, store }, { files, expected }] = [await opened(), await family()];
    for (const index of order) {
      put(box, files[index]);
      expect((await store.sync()).failed).toEqual([]);
    }
    expect(await seen(store)).toEqual(expected);
  },
);

test("what Codex no longer has is taken from the store", async () => {
  const [{ box, store }, { files, expected }] = [await opened(), await family()];
  for (const file of files) {
    put(box, file);
    await store.sync();
    wipe(box);
  }
  expect([await seen(store), box.warnings]).toEqual([expected, []]);
});

test("an origin is found when it is archived and compressed, and importing its fork does not import it", async () => {
  const [{ box, store }, { files, fork }] = [await opened(), await family()];
  for (const { path, lines } of files.slice(0, 2))
    box.write(join(box.userHome, `.codex/archived_sessions/${basename(path)}.zst`), zstd(jsonl(lines)));
  await store.import(put(box, files[2]));
  expect(await seen(store)).toEqual({ [fork.id]: ["aAcCdDeE", 1, 3] });
});

test("a history whose start is nowhere is warned of, once", async () => {
  const [{ box, store }, { files, fork }] = [await opened(), await family()];
  put(box, files[2]);
  await store.sync();
  await store.sync();
  expect(box.warnings).toMatchObject([{ message: expect.stringContaining("is not whole") }]);
  expect(await seen(store)).toEqual({ [fork.id]: ["eE", 1, 0] });
});

test("forks that name each other are read, each by itself", async () => {
  const { box, store } = await opened();
  const { files, start } = codexThreads();
  const fork = start().turns("a").fork().turns("b");
  const second = fork.fork().turns("c");
  files[1].lines[0].payload.forked_from_id = second.id;
  for (const file of files.slice(1)) put(box, file);
  expect((await store.sync()).failed).toEqual([]);
  expect(await seen(store)).toEqual({ [fork.id]: ["bB", 1, 0], [second.id]: ["cC", 1, 0] });
});

test("a lost thread is put back as one file that points at no other, and a sync adds nothing", async () => {
  const [{ box, store }, { files, expected }] = [await opened(), await family()];
  for (const file of files) put(box, file);
  await store.sync();
  for (const [id, [history, own]] of Object.entries(expected)) {
    for (const _ of ["once", "again"]) {
      wipe(box);
      const { path } = await store.resume(id, { workdir: "." });
      const lines = readFileSync(path, "utf8").trim().split("\n").map(JSON.parse);
      expect(lines.map(({ ordinal }) => ordinal)).toEqual([...lines.keys()]);
      expect([lines[0].payload.id, lines[0].payload.history_base]).toEqual([id, undefined]);
      expect([await added(store), await seen(store)]).toEqual([0, expected]);

      const elsewhere = (await opened()).store;
      await elsewhere.import(path);
      const [said, requests] = (await seen(elsewhere))[id];
      expect([said, requests <= own]).toEqual([history, true]);
    }
  }
});

test("a thread is put back under its newest name, and may be edited again on another machine", async () => {
  const [first, second] = [await opened(), await opened()];
  const { files, start } = codexThreads();
  const thread = start().turns("ab").withdraw("b").turns("cd");
  for (const file of files) put(first.box, file);
  await first.store.sync();
  wipe(first.box);
  const { path } = await first.store.resume(thread.id, { workdir: "." });
  expect(basename(path)).toBe(basename(files[1].path));

  thread.withdraw("d").turns("e");
  second.box.write(join(second.box.userHome, files[1].path), readFileSync(path));
  put(second.box, files[2]);
  await second.store.sync();
  expect([await seen(second.store), second.box.warnings]).toEqual([{ [thread.id]: ["aAcCeE", 4, 0] }, []]);
});
