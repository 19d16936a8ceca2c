import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CODECS } from "../../src/sessions/transcript.ts";
import { viewing } from "../../src/storage/file-view.ts";
import { layout } from "../../src/storage/layout.ts";
import { project } from "../support/project.js";
import { collect, FORMATS, sandbox } from "../support/sandbox.js";
import { randomFor, sample, tally, trial } from "./harness/scale.js";

const count = tally();

/** Cuts a log at each byte of its last records, and has `use` go on with it. `use` is told how many of those are lost. */
async function atEveryByte({ box, store, path, format = "msgpack", records }, use) {
  const bytes = readFileSync(path);
  const last = viewing(path, (view) => [...CODECS[format].read(view, 0, view.size)]).slice(-records);
  const sizes = [...bytes.keys()].slice(last[0].offset);
  for (const size of sample(randomFor(`cut ${format} ${records}`), sizes, 8)) {
    writeFileSync(path, bytes.subarray(0, size));
    rmSync(`${path}.torn`, { force: true });
    box.warnings.length = 0;
    // A line that lacks only its newline is whole.
    const lost = last.filter(({ end }) => end - Number(format === "jsonl") > size);
    await trial(`cut to ${size} bytes`, async () => {
      await use(lost.length);
      const remnant = bytes.subarray(lost[0]?.offset ?? size, size);
      expect(existsSync(`${path}.torn`) ? readFileSync(`${path}.torn`) : Buffer.alloc(0)).toEqual(remnant);
      expect(box.warnings.some(({ code }) => code === "torn_tail")).toBe(remnant.length > 0);
      expect((await store.doctor()).findings).toEqual([]);
    });
    count("truncations");
  }
}

describe("a cut at any byte of the last records costs only those, and the next writer says so", () => {
  test.each(FORMATS)("in a %s transcript", async (format) => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const store = await box.open();
    const say = async (...texts) => {
      const session = await store.session("work");
      await session.append(texts.map((content) => ({ role: "user", content, usage: { input: 1 } })));
      await session.close();
    };
    await say("one", "twö 😀");
    const { transcript } = await store.inspect("work");
    await atEveryByte({ box, store, path: transcript, format, records: 2 }, async (lost) => {
      await say("next");
      const texts = lost === 2 ? ["one", "next"] : ["one", "twö 😀", "next"];
      const records = await collect(store.events("work"));
      expect(records.flatMap(({ content }) => content?.[0].text ?? [])).toEqual(texts);
      expect(records.map(({ seq }) => seq)).toEqual(records.map((_, index) => index + 1));
      expect((await store.usage()).total.input).toBe(texts.length);
    });
  });

  test("in a ledger", async () => {
    const box = await project({ a: "first" });
    const { store, workspace } = box;
    await workspace.writeFile("a", "second");
    const path = layout(box.home).ledger((await store.list()).project.id);
    await atEveryByte({ box, store, path, records: 2 }, async (lost) => {
      // A file is not touched until the intent is safe.
      box.write("a", lost === 2 ? "first" : "second");
      await workspace.writeFile("a", "third");
      await workspace.restore(1);
      expect(box.read("a")).toBe("first");
    });
  });

  test("in store.log", async () => {
    const box = sandbox();
    const store = await box.open();
    for (const text of ["one", "two"]) await store.addExperience(text);
    await atEveryByte({ box, store, path: layout(box.home).storeLog, records: 1 }, async () => {
      await store.addExperience("next");
      expect((await store.experiences()).map(({ text }) => text)).toEqual(["one", "next"]);
    });
  });
});
