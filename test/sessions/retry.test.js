// An append with the id and the content of a message that is already there adds nothing.
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

const said = (content) => ({ role: "user", content });
const ROUND = [
  {
    role: "assistant",
    content: [{ type: "tool_call", id: "c", name: "read", input: {} }],
    usage: { input: 5 },
  },
  { role: "tool", callId: "c", content: "a long line\n".repeat(2000) },
];

test("a retry gives the first answer, also later, in another process, and with no cache files", async () => {
  const box = sandbox();
  const store = await box.open();
  const session = await store.session("chat");
  const prompt = await session.append(said("go"), { id: "q" });
  const round = await session.append(ROUND, { id: "r" });
  await session.append(said("more"));
  expect(await session.append(said("go"), { id: "q" })).toEqual(prompt);
  await session.close();
  const before = await store.inspect("chat");

  for (const rebuild of [false, true]) {
    if (rebuild) await store.reindex();
    const again = await (await box.open()).session("chat");
    expect(await again.append(ROUND, { id: "r" })).toEqual(round);
    await again.close();
  }
  expect(await store.inspect("chat")).toEqual(before);
});

test("other content, another id, no id, and a message that was dropped are all appended", async () => {
  const session = await (await sandbox().open()).session("chat");
  await session.append(said("go"), { id: "q" });
  await session.append(said("stop"), { id: "q" });
  await session.append(said("go"), { id: "p" });
  await session.append(said("go"));
  await session.append(said("last"), { id: "z" });
  await session.drop();
  await session.append(said("last"), { id: "z" });
  const texts = (await session.messages()).map(({ content }) => content[0].text);
  expect(texts).toEqual(["go", "stop", "go", "go", "last"]);
});

test("a late retry does not bring back a message that has been edited since", async () => {
  const session = await (await sandbox().open()).session("chat");
  const first = await session.append(said("old"), { id: "q" });
  await session.edit("q", said("new"));
  expect(await session.append(said("old"), { id: "q" })).toEqual(first);
  expect((await session.messages()).map(({ content }) => content[0].text)).toEqual(["new"]);
});
