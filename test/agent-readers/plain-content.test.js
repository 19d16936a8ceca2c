// Text that stands where an agent usually has a list of blocks is read, and not lost.
import { expect, test } from "vitest";
import { importLines } from "../support/importing.js";

const contents = ({ records }) =>
  records.filter(({ type }) => type === "message").map(({ content }) => content);

test("an Amp message", async () => {
  const thread = { id: "T-1", created: 1772704800000, messages: [{ role: "user", content: "Fix the tide" }] };
  expect(contents(await importLines(JSON.stringify(thread), "T-1.json"))).toEqual([
    [{ type: "text", text: "Fix the tide" }],
  ]);
});

test("a Goose result", async () => {
  const result = { type: "toolResponse", id: "call_1", toolResult: { status: "success", value: "6:40" } };
  const imported = await importLines([{ role: "user", created: 1772704800, content: [result] }]);
  expect(contents(imported)).toMatchObject([[{ content: [{ type: "text", text: "6:40" }] }]]);
});
