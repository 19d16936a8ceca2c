import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { readBackwards } from "../../../dist/lib/storage/codec.js";
import { viewing } from "../../../dist/lib/storage/file-view.js";
import { framed } from "../../../dist/lib/storage/framed.js";
import { jsonLines } from "../../../dist/lib/storage/json-lines.js";
import { mutateBytes } from "./mutate.js";

const hex = (number) => number.toString(16).padStart(8, "0");

/** Garbage under a checksum that holds, which is the only way that any reaches the decoder. */
const FORGE = {
  msgpack(random, frame) {
    const [head, body] = [Buffer.from(frame.subarray(0, 22)), mutateBytes(random, frame.subarray(22))];
    head.writeUInt32BE(body.length, 13);
    head.writeUInt32BE(crc32(body), 18);
    return Buffer.concat([head, body]);
  },
  jsonl(random, line) {
    const open = mutateBytes(random, line.subarray(0, -19));
    return Buffer.concat([open, Buffer.from(`,"crc":"${hex(crc32("}", crc32(open)))}"}\n`)]);
  },
};

export function fuzzer(format) {
  const codec = format === "msgpack" ? framed : jsonLines;
  return (random) => {
    const records = Array.from({ length: 2 + random.below(8) }, (_, seq) => ({
      seq,
      text: "é😀 text ".repeat(random.pick([0, 3, 30, 900])),
      more: [random.next(), { deep: [null, true] }],
    }));
    const frames = records.map(codec.encode);
    const forged = random.below(3) === 0 ? random.below(frames.length) : -1;
    const bytes =
      forged < 0
        ? mutateBytes(random, Buffer.concat(frames))
        : Buffer.concat(frames.with(forged, FORGE[format](random, frames[forged])));
    writeFileSync("log", bytes);
    const [items, backwards] = viewing("log", (view) => [
      [...codec.read(view, 0, view.size)],
      [...readBackwards(view, codec)].reverse(),
    ]);

    const sound = (all) =>
      all.filter((item, index) => item.kind === "record" && all[index - 1]?.kind !== "edited");
    assert.deepEqual(...[items, backwards].map((all) => sound(all).map(({ offset }) => offset)));
    let covered = 0;
    for (const { offset, end, kind } of items) {
      assert.match(bytes.toString("latin1", covered, offset), /^\s*$/, "bytes were passed over in silence");
      assert(offset >= covered && end > offset && end <= bytes.length);
      covered = kind === "edited" ? offset : end;
    }
    assert.match(bytes.toString("latin1", covered), /^\s*$/, "the end was passed over in silence");
    const read = sound(items).map(({ record }) => record);
    for (const record of forged < 0 ? read : []) assert.deepEqual(record, records[record.seq]);
    for (const [seq, frame] of frames.entries()) {
      // A line is whole only with the newline before it.
      const whole = format === "jsonl" ? Buffer.concat([Buffer.from("\n"), frame]) : frame;
      if (bytes.includes(whole))
        assert(
          read.some((record) => record?.seq === seq),
          `record ${seq} was lost`,
        );
    }
    return read.length > 0 ? "taken" : "refused";
  };
}
