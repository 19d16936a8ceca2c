import { encode } from "@msgpack/msgpack";
import { expect, test } from "vitest";
import { conversation, sample, sampleLines } from "../import/homes.js";
import { importLines } from "../support/importing.js";
import { jsonl, sandbox } from "../support/sandbox.js";

const saved = (ts, ...texts) => Buffer.from(encode(texts.map((content) => ({ ts, role: "user", content }))));

test("an export folder is one session, and the same as the msgpack that it came from", async () => {
  const box = sandbox();
  const store = await box.open();
  const { sessions } = await store.import(sample("nullray"));
  expect(sessions).toMatchObject([
    { sourceId: "invoices", model: "qwen3", resume: "nullray --session invoices" },
  ]);
  const packed = box.write("invoices.msgpack", encode(sampleLines("nullray/invoices.jsonl")));
  expect((await store.import(packed)).sessions).toEqual([{ ...sessions[0], added: 0 }]);
});

test("a save that restamps everything and drops the oldest costs nothing", async () => {
  const { box, store, summary } = await importLines(
    saved(1790000000, "go on", "a", "go on", "b"),
    "s.msgpack",
  );
  await store.import(box.write("s.msgpack", saved(1790000500, "a", "go on", "b", "go on")));
  expect(await conversation(store, summary.id)).toEqual(["go on", "a", "go on", "b", "go on"]);
});

test("usage that is written after the transcript is picked up", async () => {
  const { box, store, path } = await importLines(saved(1790000000, "a"), "s.msgpack");
  box.write("s.usage.jsonl", jsonl(sampleLines("nullray/invoices.usage.jsonl")));
  expect((await store.import(path)).sessions[0].usage).toMatchObject({
    input: 400,
    cacheRead: 1500,
    output: 47,
  });
});

test.each([10, 400])(
  "a text of %i bytes that was cut inside a character costs that character",
  async (length) => {
    const bytes = saved(1790000000, `${"x".repeat(length - 1)}!`, "next");
    bytes[bytes.indexOf("x!") + 1] = 0xe2;
    const { store, summary } = await importLines(bytes, "s.msgpack");
    expect(await conversation(store, summary.id)).toEqual([`${"x".repeat(length - 1)}\uFFFD`, "next"]);
  },
);

test("a file that is encrypted or cut short is refused, with the way out", async () => {
  await expect(importLines(`NRSEAL01${"x".repeat(80)}`, "s.msgpack")).rejects.toThrow(/encrypted.*Export it/);
  await expect(importLines(saved(1790000000, "a", "bcd").subarray(0, -2), "s.msgpack")).rejects.toThrow(
    /cut short/,
  );
});
