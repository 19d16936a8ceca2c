import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { MESSAGE_CHARS, Recording } from "../../../src/integrations/recorder/recording.ts";

function recorder() {
  const texts = [];
  const recording = new Recording((messages) =>
    texts.push(...messages.map(({ content }) => content[0].text)),
  );
  return { texts, recording, add: (chunk) => recording.add(Buffer.from(chunk), "terminal") };
}

function recorded(...chunks) {
  const { texts, recording, add } = recorder();
  for (const chunk of chunks) add(chunk);
  recording.end();
  return texts;
}

const CASES = [
  ["colours inside a word", "pass\x1b[1;31mword\x1b[0m 日本語\r\n", "password 日本語\n"],
  ["a progress bar", "10%\r50%\r100%\r\n", "100%\n"],
  ["a cursor that only steps back", "hello\b\b\n", "hello\n"],
  ["a corrected letter", "cax\b \bt\n", "cat\n"],
  ["a title and a link", "\x1b]0;title\x07\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x1b\\\n", "link\n"],
  ["words placed by the cursor", "\x1b[2J\x1b[1;1Hone\x1b[2Ctwo\x1b[2;1Hthree\n", "one  two\nthree\n"],
  ["a block that is drawn again", "task\nwait\n\x1b[2A\x1b[2Ktask\n\x1b[2Kdone\n", "task\nwait\ndone\n"],
  ["lines that only repeat", "same\nsame\n", "same\nsame\n"],
  ["a title that never ends", "\x1b]oops\nmore\n", "oops\nmore\n"],
];

test.each(CASES)("keeps the text of %s, wherever the reads fall", (_, printed, text) => {
  const bytes = Buffer.from(printed);
  for (let at = 0; at <= bytes.length; at++)
    expect(recorded(bytes.subarray(0, at), bytes.subarray(at)).join("")).toBe(text);
});

test("plain output is kept whole, in messages of bounded size that split no character", () => {
  const run = fc.tuple(fc.constantFrom("a", "😀", "word ", "line\n"), fc.integer({ min: 1, max: 70_000 }));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
      const chunks = runs.map(([unit, count]) => unit.repeat(count));
      const texts = recorded(...chunks);
      expect(texts.join("") === chunks.join("")).toBe(true);
      expect(texts.filter((text) => text.length > MESSAGE_CHARS || !text.isWellFormed())).toEqual([]);
    }),
    { numRuns: 20 },
  );
});

test("a private key stays in one message, where it can be masked", () => {
  const key = `-----BEGIN PRIVATE KEY-----\n${`${"A".repeat(64)}\n`.repeat(25)}-----END PRIVATE KEY-----\n`;
  expect(recorded("filler\n".repeat((MESSAGE_CHARS - 500) / 7), key)[1]).toBe(key);
});

test("half a line waits for its end, and a prompt does not wait for ever", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { texts, add } = recorder();
  add("one\ntw");
  vi.advanceTimersByTime(400);
  add("o\nName? ");
  vi.advanceTimersByTime(2000);
  expect(texts).toEqual(["one\n", "two\n", "Name? "]);
});
