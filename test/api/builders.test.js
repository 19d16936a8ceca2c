// What a builder hands the library as it comes from other libraries, and what the defaults do to a small chat.
import { jsonSchema } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { checkPeer } from "../../src/integrations/sdks/peer-version.ts";
import { collect, sandbox } from "../support/sandbox.js";

async function opened(options) {
  const box = sandbox();
  const store = await box.open();
  const session = await store.session("s", options);
  const count = async (wanted) =>
    (await collect(store.events("s"))).filter(({ type }) => type === wanted).length;
  return { box, session, count };
}
const said = (content) => ({ role: "user", content });

test("the chunks of a Gemini stream are one reply, and two streams are two", async () => {
  const { session } = await opened();
  const chunk = (responseId, parts, output, finishReason) => ({
    responseId,
    candidates: [{ content: { role: "model", parts }, finishReason }],
    usageMetadata: { promptTokenCount: 7, candidatesTokenCount: output },
  });
  await session.append(said("hi"));
  const stream = (id) => [
    chunk(id, [{ text: "hm", thought: true }], 0),
    chunk(id, [{ text: "Hel" }], 1),
    chunk(id, [{ text: "lo" }], 2),
    chunk(id, [{ text: "", thoughtSignature: "c2ln" }], 2, "STOP"),
    { responseId: id, usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 3 } },
  ];
  await session.append(stream("r1"), { from: "gemini" });
  expect((await session.project({ to: "gemini" })).request.contents.slice(1, -1)).toEqual([
    {
      role: "model",
      parts: [
        { text: "hm", thought: true },
        { text: "Hello", thoughtSignature: "c2ln" },
      ],
    },
  ]);
  await session.append([...stream(), ...stream()], { from: "gemini" });
  expect(session.summary()).toMatchObject({ messages: 4, usage: { input: 21, output: 9 } });
});

test("a tool's schema may be Zod's or the AI SDK's, and one that cannot be converted is refused", async () => {
  const { session } = await opened();
  const plain = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
  const zod = z.object({ path: z.string() });
  for (const parameters of [zod, jsonSchema(plain), z.toJSONSchema(zod)]) {
    await session.configure({ tools: [{ name: "read", parameters }] });
    const [{ input_schema }] = (await session.project({ to: "anthropic" })).request.tools;
    expect(input_schema).toMatchObject(plain);
    expect(JSON.stringify(input_schema)).not.toMatch(/"def"|_zod/);
  }
  const old = session.configure({ tools: [{ name: "read", parameters: z3.object({}) }] });
  await expect(old).rejects.toThrow('"parameters" is a zod schema that cannot give its JSON Schema');
});

test("autoCompact goes by reported usage, and stops if compacting does not bring that down", async () => {
  const { box, session, count } = await opened();
  session.autoCompact({ budget: 5000 });
  const turn = async (input) => {
    await session.append({ role: "assistant", content: "Yes.", usage: { input, output: 2 } });
    await session.append(said("More?"));
    return count("compaction");
  };
  await session.append(said("Hello?"));
  expect([await turn(100), await turn(190_000), await turn(400), await turn(190_000)]).toEqual([0, 1, 1, 2]);
  expect([await turn(189_000), await turn(189_100)]).toEqual([2, 2]);
  expect(box.warnings).toMatchObject([{ message: expect.stringContaining("against a budget of 5000") }]);
});

test.each([
  ["a small chat keeps every answer", undefined, 1, 0],
  ["a window that was set is kept to", { projection: { turns: 6 } }, 1, 1],
  ["a large chat steps", undefined, 500, 1],
])("%s", async (_, settings, words, steps) => {
  const { session, count } = await opened({ settings });
  for (let turn = 1; turn <= 14; turn++) {
    await session.append(said(`Question ${turn}`));
    await session.append({ role: "assistant", content: `${"word ".repeat(words)}Answer ${turn}.` });
  }
  const text = JSON.stringify((await session.project({ to: "anthropic" })).request);
  expect([await count("step"), text.includes("Answer 2.")]).toEqual([steps, steps === 0]);
});

test.each([
  [() => {}, 1],
  [(session) => session.tools(), 0],
  [(session) => session.configure({ tools: [{ name: "read_artifact" }] }), 0],
])("an envelope that the model cannot follow brings one warning (%#)", async (equip, warnings) => {
  const { box, session } = await opened();
  await equip(session);
  await session.append([
    said("go"),
    { role: "assistant", content: [{ type: "tool_call", id: "c", name: "read", input: {} }] },
    { role: "tool", callId: "c", content: "line\n".repeat(2000) },
  ]);
  for (const to of ["anthropic", "gemini"]) await session.project({ to });
  expect(box.warnings.filter(({ message }) => message.includes("read_artifact"))).toHaveLength(warnings);
});

test("a summariser is told to stop by the caller's signal, and by closing the session", async () => {
  const { session, count } = await opened();
  await session.append([said("one"), { role: "assistant", content: "1" }]);
  const signals = [];
  const never =
    (then) =>
    (_, { signal }) =>
      new Promise(() => signals.push(signal) && then());
  const stop = new AbortController();
  const compacting = session.compact({ summarize: never(() => stop.abort()), signal: stop.signal });
  await expect(compacting).rejects.toMatchObject({ name: "AbortError" });
  await expect(session.compact({ summarize: never(() => session.close()) })).rejects.toMatchObject({
    code: "closed",
  });
  expect([signals.map(({ aborted }) => aborted), await count("compaction")]).toEqual([[true, true], 0]);
});

test("an SDK of a major version that was not tested is refused by name", () => {
  checkPeer("ai", [6, 7]);
  checkPeer("not-installed", [1]);
  expect(() => checkPeer("ai", [4, 5])).toThrow(/works with ai 4\.x and 5\.x, and 6\.\S+ is installed/);
});
