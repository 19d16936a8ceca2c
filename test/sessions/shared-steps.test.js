import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../src/model/ids.ts";
import { CODECS } from "../../src/sessions/transcript.ts";
import { viewing } from "../../src/storage/file-view.ts";
import { acquire, holding } from "../../src/storage/lock.ts";
import { bytesRead, collect, FORMATS, sandbox } from "../support/sandbox.js";

const SETUP = {
  system: "Be brief. ".repeat(1500),
  tools: [{ name: "look", description: "Looks. ".repeat(1000), parameters: { type: "object" } }],
};
const stored = (path, format = "msgpack") =>
  viewing(path, (view) => [...CODECS[format].read(view, 0, view.size)]);
const formatOf = (box) =>
  stored(join(box.home, "store.log")).findLast(({ record }) => record.type === "header").record.format;
const requestOf = async (store, name = "chat") => (await store.project(name, { to: "anthropic" })).request;

/** Gives every request that was made. */
async function chat(store, turns) {
  let session = await store.session("chat");
  const requests = [];
  await session.configure(SETUP);
  for (let turn = 0; turn < turns; turn++) {
    await session.append({ role: "user", content: `Question ${turn}. ${"More words. ".repeat(20)}` });
    requests.push(sha256(JSON.stringify((await session.project({ to: "anthropic" })).request)));
    await session.append({ role: "assistant", content: `Answer ${turn}.` });
    if (turn === 70) await session.configure({ system: `${SETUP.system}And kind.` });
    if (turn % 37 > 0) continue;
    await session.close();
    session = await store.session("chat");
  }
  await session.close();
  return requests;
}

describe.each(FORMATS)("in %s", (format) => {
  test("steps leave out what they repeat, and no request or reader can tell", async () => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const store = await box.open();
    // While another process has the store's log, the format cannot be raised, and steps are written whole.
    const plain = sandbox({ TURNLOG_FORMAT: format });
    const reference = await plain.open();
    await reference.workspace().writeFile("a.txt", "so that the store has a log");
    const lock = acquire(join(plain.home, "locks/store-log"), { what: "the log" });
    expect(await chat(store, 220)).toEqual(await holding(lock, () => chat(reference, 220)));
    expect(formatOf(plain)).toBe(1);
    const { transcript } = await store.inspect("chat");
    const onDisk = stored(transcript, format).filter(({ record }) => record.type === "step");
    const whole = onDisk.filter(({ record }) => record.setup.system);
    expect(whole.length).toBeLessThan(onDisk.length / 2);
    expect(onDisk.at(-1).record.shared).toMatchObject({
      setup: expect.any(Array),
      prompts: expect.any(Array),
    });
    expect(formatOf(box)).toBe(3);

    const steps = (await collect(store.events("chat"))).filter(({ type }) => type === "step");
    const timeless = (records) =>
      records.flatMap(({ time: _, ...record }) => (record.type === "step" ? [record] : []));
    expect(timeless(steps)).toEqual(timeless(await collect(reference.events("chat"))));
    for (const step of steps)
      expect([step.rules, step.shared, step.setup.tools]).toEqual([1, undefined, SETUP.tools]);
    expect(await collect(store.events("chat", { afterSeq: steps.at(-1).seq - 1, limit: 1 }))).toEqual(
      steps.slice(-1),
    );

    const request = await requestOf(store);
    await store.fork("chat", "fork");
    await store.pack();
    for (const name of ["chat", "fork"]) expect(await requestOf(store, name)).toEqual(request);
    expect((await store.doctor()).findings).toEqual([]);
  });

  test.runIf(process.platform === "linux")(
    "a writer does not read the messages between its steps again",
    async () => {
      const store = await sandbox({ TURNLOG_FORMAT: format }).open();
      const session = await store.session("chat");
      const talk = async (turns) => {
        for (let turn = 0; turn < turns; turn++) {
          await session.append({ role: "user", content: `Question ${turn}` });
          await session.append({ role: "assistant", content: "word ".repeat(20_000) });
        }
      };
      const { transcript } = session.summary();
      await talk(40);
      const [before, size] = [bytesRead(), statSync(transcript).size];
      await talk(80);
      expect(bytesRead() - before).toBeLessThan((statSync(transcript).size - size) / 2);
      const steps = stored(transcript, format).filter(({ offset, record }) => offset > size && record.shared);
      expect(steps.length).toBeGreaterThan(3);
    },
  );
});

test("a chat with no step leaves the store in format 1", async () => {
  const box = sandbox();
  const store = await box.open();
  await store.addExperience("Something, so that the store has a log");
  await chat(store, 2);
  expect(formatOf(box)).toBe(1);
});

test("one damaged copy of the setup costs nothing, and with both lost no request has a blank in place of the setup", async () => {
  const box = sandbox();
  const store = await box.open();
  await chat(store, 300);
  const [request, { transcript }] = [await requestOf(store), await store.inspect("chat")];
  const all = stored(transcript);
  const copies = all.findLast(({ record }) => record.shared).record.shared.setup;
  const harm = (seq) => {
    const { end } = all.find(({ record }) => record.seq === seq);
    writeFileSync(transcript, readFileSync(transcript).fill(0, end - 50, end));
  };
  harm(copies[0]);
  expect(await requestOf(store)).toEqual(request);

  harm(copies[1]);
  box.warnings.length = 0;
  expect((await requestOf(store)).tools).toEqual(request.tools);
  expect(box.warnings).toContainEqual(expect.objectContaining({ code: "damage" }));
  await store.repair("chat", { expectedRevision: (await store.inspect("chat")).revision });
  expect((await store.doctor()).findings).toEqual([]);
});
