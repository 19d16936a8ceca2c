// Readers that know only docs/format.md, and share no code with turnlog.
import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { decode, decodeMulti } from "@msgpack/msgpack";
import { expect, test } from "vitest";
import { collect, sandbox, TESTDATA } from "../support/sandbox.js";

async function stored(format) {
  const store = await sandbox({ TURNLOG_FORMAT: format }).open();
  const [{ id }] = (await store.import(`${TESTDATA}/transcripts/claude-code`)).sessions;
  const session = await store.session(id);
  await session.append({ role: "user", content: "half an emoji \ud83d, and 日本語" });
  await session.close();
  return {
    bytes: readFileSync((await store.inspect(id)).transcript),
    records: await collect(store.events(id)),
  };
}

const asRecord = (value) => (typeof value === "string" ? JSON.parse(value) : value);

test("a standard MessagePack decoder reads a transcript as a stream", async () => {
  const { bytes, records } = await stored("msgpack");
  const frames = [...decodeMulti(bytes)];
  expect(frames.map(([, , , record]) => asRecord(record))).toEqual(records);
  expect(frames.filter(([, , , record]) => typeof record === "string")).toHaveLength(1);
});

test("each frame has the documented head, length and checksum", async () => {
  const { bytes, records } = await stored("msgpack");
  const found = [];
  for (let at = 0; at < bytes.length; at += 22 + bytes.readUInt32BE(at + 13)) {
    expect(bytes.toString("hex", at, at + 22)).toMatch(/^94c409(c1){9}ce.{8}ce.{8}$/);
    const body = bytes.subarray(at + 22, at + 22 + bytes.readUInt32BE(at + 13));
    expect(crc32(body)).toBe(bytes.readUInt32BE(at + 18));
    found.push(asRecord(decode(body)));
  }
  expect(found).toEqual(records);
});

test("each line is JSON, and ends with the checksum of the rest", async () => {
  const { bytes, records } = await stored("jsonl");
  const lines = bytes.toString().trimEnd().split("\n");
  for (const line of lines)
    expect(crc32(`${line.slice(0, -18)}}`)).toBe(Number.parseInt(JSON.parse(line).crc, 16));
  expect(lines.map((line) => ({ ...JSON.parse(line), crc: undefined }))).toEqual(records);
});
