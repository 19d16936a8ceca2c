// One test for each rule by which a provider refuses a request for ever. validity.test.js mixes them at random.
import { expect, it } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { violations } from "./checkers.js";

const TARGETS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"];
const user = (content) => ({ role: "user", content });
const round = (id, content) => [
  { role: "assistant", content: [{ type: "tool_call", id, name: "run", input: {} }] },
  { role: "tool", callId: id, content },
];

/** Each target's request, as text, once it has been found valid and the same a second time. */
async function requests(messages, { from, ...options } = {}) {
  const session = await (await sandbox().open()).session("s");
  await session.append(messages, { from });
  const all = {};
  for (const to of TARGETS) {
    const { request } = await session.project({ to, ...options });
    expect(violations(to, request), to).toEqual([]);
    expect((await session.project({ to, ...options })).request).toEqual(request);
    all[to] = JSON.stringify(request);
  }
  return all;
}

it("gives long, alike and reused call ids ones that the provider takes, each with its own result", async () => {
  const long = "x".repeat(42);
  const ids = [`${long}a`, `${long}b`, "same", "same"];
  const all = await requests(ids.flatMap((id, n) => [user(`go ${n}`), ...round(id, `result ${n}`)]));
  const { messages } = JSON.parse(all["openai-chat"]);
  const called = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(new Set(called.filter((id) => id.length <= 40)).size).toBe(4);
  expect(messages.flatMap(({ tool_call_id: id, content }) => (id ? [[id, content]] : []))).toEqual(
    called.map((id, n) => [id, `result ${n}`]),
  );
});

it("sends signed reasoning only where it came from, and never reasoning that lacks its signature", async () => {
  const thought = (thinking, signature) => ({
    role: "assistant",
    content: [
      { type: "thinking", thinking, signature },
      { type: "text", text: "Done." },
    ],
  });
  const history = [
    user("one"),
    thought("signed", "c2ln+/=="),
    user("two"),
    thought("aborted", ""),
    user("three"),
  ];
  const all = await requests(history, { from: "anthropic" });
  expect(TARGETS.filter((to) => all[to].includes("c2ln+/=="))).toEqual(["anthropic"]);
  expect(all.anthropic.match(/"type":"thinking"/g)).toHaveLength(1);
  expect((await requests(history, { from: "anthropic", omitReasoning: true })).anthropic).not.toContain(
    "c2ln",
  );
});

it("sends no empty block, and puts no cache marker on one", async () => {
  const blank = ["", " \n"].map((text) => ({ type: "text", text }));
  const history = [
    user("go"),
    ...round("a", ""),
    { role: "assistant", content: blank },
    user([{ type: "text", text: "more" }, ...blank]),
  ];
  const { anthropic } = await requests(history, { cacheBreakpoints: true });
  expect(anthropic).not.toMatch(/"(text|content)":(""|\[\])/);
  expect(anthropic).toContain('"text":"more","cache_control"');
});

it("sends no half of a surrogate pair, wherever the history has one", async () => {
  const call = { type: "tool_call", id: "a", name: "run", input: { "key\ud83d": "value\udc00" } };
  const history = [user("half \ud83d"), { role: "assistant", content: [call] }, round("a", "\udc00 😀")[1]];
  for (const text of Object.values(await requests(history))) {
    expect(text).not.toMatch(/\\ud[89a-f]/);
    expect(text).toContain("😀");
  }
});

it("puts a note in place of a picture that is over a provider's size", async () => {
  const data = Buffer.concat([Buffer.from("GIF89a\x01\0\x01\0"), Buffer.alloc(4_000_000)]).toString("base64");
  const { anthropic } = await requests([user([{ type: "image", mediaType: "image/gif", data }])]);
  expect(anthropic.length).toBeLessThan(1000);
  expect(anthropic).toMatch(/image \w+ left out: it is too large/);
});
