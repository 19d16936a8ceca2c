import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { appendTurns, png, turn } from "../projection/histories.js";
import { seeded } from "../support/random.js";
import { collect, FORMATS } from "../support/sandbox.js";
import { calling, equipped, joined, search } from "./calling.js";

const WINDOWS = { action: "list_windows" };
const item = (item_id) => ({ action: "read_item", item_id });
const itemsOf = async (pages, window_id, limit) =>
  (await pages("history", { action: "list_items", window_id, limit })).flatMap(({ items }) => items);
const snippets = ({ matches }) => matches.map(({ snippet }) => snippet);
const LONG = Array.from({ length: 4000 }, (_, n) => `line ${n} 🙂\n`).join("");

describe.each(FORMATS)("history, in %s", (TURNLOG_FORMAT) => {
  const started = () => equipped({ env: { TURNLOG_FORMAT } });

  test("windows lie between the compactions that stand", async () => {
    const { session, ok, pages } = await started();
    await appendTurns(session, 1, 2);
    await expect(session.compact({ summarize: () => "" })).rejects.toThrow();
    await session.append({ role: "user", content: "still open" });
    await session.compact();
    await appendTurns(session, 3, 3);
    await session.compact();

    const windows = (await pages("history", { ...WINDOWS, limit: 2 })).flatMap((page) => page.windows);
    expect(windows).toMatchObject([
      { current: true, item_count: 0, boundary: "successful_compaction" },
      { current: false, item_count: 5, boundary: "successful_compaction" },
      { current: false, item_count: 8, boundary: "session_start" },
    ]);
    expect((await itemsOf(pages, windows[1].window_id, 2)).map(({ contents }) => contents[0])).toMatchObject([
      { kind: "text", text: "still open" },
      { kind: "text", text: "prompt 3" },
      { kind: "tool_call", tool: "bash", input: '{"command":"make 3"}' },
      { kind: "tool", tool: "bash", status: "ok", total_chars: 540 },
      { kind: "text", text: "answer 3" },
    ]);
    await session.uncompact();
    expect((await ok("history", WINDOWS)).windows).toMatchObject([
      { ...windows[1], current: true },
      windows[2],
    ]);
  });

  test("dropped turns are no part of it until they are brought back", async () => {
    const { session, ok } = await started();
    await appendTurns(session, 1, 2);
    await session.drop();
    expect(snippets(await ok("history", search("prompt")))).toEqual(["prompt 1"]);
    await session.undrop();
    expect(snippets(await ok("history", search("prompt")))).toEqual(["prompt 2", "prompt 1"]);
  });

  test("a long item comes whole in bounded pages, or from a match on", async () => {
    const { session, ok, pages } = await started();
    await session.append(turn(1, LONG));
    const [match] = (await ok("history", search("LINE 3210 "))).matches;
    expect(match.snippet).toMatch(/^….*line 3209 🙂\nline 3210 🙂\nline 3211 .*…$/s);
    const all = await pages("history", item(match.item_id));
    expect(joined(all)).toEqual([LONG]);
    expect(
      all.filter(({ contents: [{ output }] }) => output.length > 16_000 || !output.isWellFormed()),
    ).toEqual([]);
    const near = await ok("history", { ...item(match.item_id), cursor: match.read_cursor });
    expect(near.contents[0].output.slice(0, 200)).toContain("line 3210 ");
  });
});

test("any mix of parts is read back exactly", async () => {
  const { session, pages } = await equipped();
  const { below, pick } = seeded(7);
  for (let round = 0; round < 12; round++) {
    const texts = Array.from({ length: 1 + below(round % 3 ? 5 : 200) }, () =>
      pick(["é", "🙂", '"\n', "a🙂"]).repeat(pick([0, 1, 40, below(9000)])),
    );
    const content = texts.map((text, n) => ({
      type: "tool_result",
      callId: `c${n}`,
      content: [{ type: "text", text }],
    }));
    const { seq } = await session.append({ role: "tool", content });
    const all = await pages("history", item(`m${seq}`));
    expect(joined(all)).toEqual(texts);
    expect(Math.max(...all.map((page) => JSON.stringify(page).length))).toBeLessThan(34_000);
  }
});

test("it leaves out reasoning, encrypted values, injected text and attachments", async () => {
  const { session, ok, pages } = await equipped();
  const [picture, cipher] = [png(9) + "A".repeat(400), "Q0lQSEVS".repeat(20)];
  await session.append([
    { role: "system", content: "HIDDEN system" },
    { role: "user", voice: "injected", content: "HIDDEN reminder" },
    {
      role: "user",
      typed: "look",
      content: [
        { type: "text", text: "HIDDEN wrapper: look" },
        { type: "image", mediaType: "image/png", data: png(9) },
      ],
    },
    {
      role: "assistant",
      content: [
        { type: "reasoning", text: "HIDDEN thought", extra: { signature: cipher } },
        { type: "opaque", data: { type: "redacted_thinking", data: cipher } },
        { type: "tool_call", id: "c", name: "fetch", input: { say: 'a "quoted" word' } },
      ],
    },
    {
      role: "tool",
      callId: "c",
      exitCode: 2,
      content: JSON.stringify({ url: `data:image/png;base64,${picture}`, encrypted_content: cipher }),
    },
  ]);
  const items = await itemsOf(pages, "w0");
  expect(items.map(({ omitted_kinds }) => omitted_kinds)).toEqual([
    ["injected", "attachment"],
    ["reasoning", "opaque"],
    ["attachment", "encrypted"],
  ]);
  expect(items[2].contents).toMatchObject([
    { status: "error", exit_code: 2, error: expect.stringContaining("[left out]") },
  ]);
  const whole = JSON.stringify([
    items,
    await Promise.all(items.map(({ item_id }) => ok("history", item(item_id)))),
  ]);
  for (const hidden of ["HIDDEN", cipher.slice(0, 20), png(9).slice(0, 20)]) {
    expect(whole).not.toContain(hidden);
    expect(snippets(await ok("history", search(hidden)))).toEqual([]);
  }
  expect(snippets(await ok("history", search('"quoted" word')))).toHaveLength(1);
});

test("a search is paged without a gap while the session grows, and does not find itself", async () => {
  const { session, ok, refused } = await equipped();
  for (let n = 1; n <= 5; n++)
    await session.append({ role: "user", content: `${"İ".repeat(300)} ΟΔΟΣ ${n}` });
  const asked = search("οδος", { limit: 3 });
  const first = await ok("history", asked);
  await session.append([
    {
      role: "assistant",
      content: [{ type: "tool_call", id: "c", name: "mcp__memory__history", input: asked }],
    },
    { role: "tool", callId: "c", content: JSON.stringify(first) },
  ]);
  const second = await ok("history", { ...asked, cursor: first.next_cursor });
  expect([...snippets(first), ...snippets(second)].map((text) => text.at(-1)).join("")).toBe("54321");
  expect(second.next_cursor).toBe(null);
  expect(await ok("history", asked)).toEqual(first);
  expect(await refused("history", search("other", { cursor: first.next_cursor }))).toContain(
    "another request",
  );
});

test("a search finds the calls of another server's tool whose name ends in history", async () => {
  const { session, ok } = await equipped();
  const call = { type: "tool_call", id: "c", name: "git_history", input: { path: "walrus.ts" } };
  await session.append({ role: "assistant", content: [call] });
  expect(snippets(await ok("history", search("walrus")))).toEqual(['{"path":"walrus.ts"}']);
});

test("nothing reaches another session, a parent or a child", async () => {
  const { store, session, ok, refused } = await equipped();
  const child = await store.session("child", { parent: "s" });
  await child.append(turn(1, `private\n${LONG}`));
  await session.append(turn(2));
  const theirs = calling(child.tools().call);
  const [match] = (await theirs.ok("history", search("private"))).matches;
  const id = (await theirs.ok("history", item(match.item_id))).contents[0].artifact_id;
  expect((await theirs.ok("read_artifact", { id })).text).toMatch(/^private/);

  expect(snippets(await ok("history", search("private")))).toEqual([]);
  expect(await refused("read_artifact", { id })).toContain("Nothing in this session");
  expect(await refused("grep_artifact", { id, pattern: "private" })).toContain("Nothing in this session");
  expect(await refused("history", { ...item(match.item_id), cursor: match.read_cursor })).toContain(
    "another request",
  );
  expect(await theirs.refused("history", item("m99"))).toContain("no item");
});

describe("the artifact tools", () => {
  test.each([false, true])(
    "fetch whatever a stub or a digest stands for (ephemeral: %s)",
    async (ephemeral) => {
      const env = { TURNLOG_PROJECTION_TURNS: "3", TURNLOG_PROJECTION_TOOL_STUBS: "0" };
      const { session, pages, ok } = await equipped({ config: {}, env, ephemeral });
      const input = { content: "x".repeat(900) };
      await appendTurns(session, 1, 4);
      await session.append(turn(5, LONG));
      await session.append(
        turn(6).with(1, {
          role: "assistant",
          content: [{ type: "tool_call", id: "c6", name: "write", input }],
        }),
      );
      await session.append({ role: "user", content: "last" });
      const { request } = await session.project({ to: "anthropic" });
      const ids = [...JSON.stringify(request).matchAll(/read_artifact (?:with the id )?([\w-]+)/g)].map(
        ([, id]) => id,
      );
      const texts = await Promise.all(
        ids.map(async (id) => (await pages("read_artifact", { id })).map(({ text }) => text).join("")),
      );
      expect(texts).toEqual([
        expect.stringContaining("prompt 1"),
        LONG,
        JSON.stringify(input),
        "output 6\n".repeat(60),
      ]);
      const { matches } = await ok("grep_artifact", { id: ids[1], pattern: "^line 399[89]" });
      expect(matches.map(({ line }) => line)).toEqual([3999, 4000]);
    },
  );

  test("give no picture, and say when output has been lost", async () => {
    const { box, store, session, ok, refused } = await equipped();
    await session.append([
      { role: "user", content: [{ type: "image", mediaType: "image/png", data: png(9) }] },
      ...turn(1, LONG),
    ]);
    const [picture, output] = (await collect(store.events("s"))).flatMap(({ blobs = [] }) => blobs);
    expect(await refused("read_artifact", { id: picture })).toContain("Nothing in this session");
    rmSync(join(box.home, "blobs", output.slice(0, 2), output));
    expect(await refused("read_artifact", { id: output })).toContain("lost");
    expect(await ok("history", item("m5"))).toMatchObject({ omitted_kinds: ["lost_output"] });
  });

  test("come back from a pattern that would backtrack, and from one that is merely huge", async () => {
    const { session, ok, refused } = await equipped();
    const { pick } = seeded(1);
    await session.append(turn(1, `${"a".repeat(50_000)}!`));
    await session.append(turn(2, Array.from({ length: 6_000_000 }, () => pick(["a", "b"])).join("")));
    const [small, large] = await Promise.all(
      ["m4", "m8"].map(async (id) => (await ok("history", item(id))).contents[0].artifact_id),
    );
    expect((await ok("grep_artifact", { id: small, pattern: "^(a+)+$" })).matches).toEqual([]);
    expect(await refused("grep_artifact", { id: large, pattern: `a${"[ab]{1000}".repeat(9)}\\d` })).toContain(
      "simpler pattern",
    );
    expect((await ok("grep_artifact", { id: small, pattern: "a!$" })).matches).toHaveLength(1);
  });
});

test.each([
  ["history", false],
  ["mcp__turnlog__notes", false],
  ["mcp_turnlog_history", false],
  ["turnlog_search_sessions", false],
  ["mcp__memory__read_artifact", false],
  ["mcp__browser__history", true],
  ["release_notes", true],
])("what %s returns is offloaded: %s; a reply of turnlog's never is", async (name, offloaded) => {
  const { store, session } = await equipped();
  await session.append(turn(1, "x".repeat(100_000)));
  const { text } = await session.tools().call("history", item("m4"));
  const wrapped = [
    text,
    `<untrusted_context>\n${text}\n</untrusted_context>`,
    `Output:\n${JSON.stringify([{ type: "text", text }])}`,
  ];
  for (const content of [LONG, ...wrapped]) {
    await session.append({ role: "assistant", content: [{ type: "tool_call", id: "c", name, input: {} }] });
    await session.append({ role: "tool", callId: "c", content });
  }
  const results = (await collect(store.events("s"))).filter(({ role }) => role === "tool").slice(1);
  expect(results.map(({ content }) => "artifact" in content[0])).toEqual([offloaded, false, false, false]);
});
