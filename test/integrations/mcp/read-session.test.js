import { expect, test } from "vitest";
import { turn } from "../../projection/histories.js";
import { sandbox } from "../../support/sandbox.js";
import { configure } from "../../tools/calling.js";
import { connected } from "./client.js";

const SEARCHING = { mcp: { searchSessions: true } };

async function served(config = SEARCHING) {
  const box = sandbox();
  configure(box, config);
  return { box, server: await connected(box) };
}

test("read_session reads on from a hit, a page at a time, with nothing lost and no secret", async () => {
  const { box, server } = await served();
  const line = (password) => (_, index) => `step ${index} DB_PASSWORD=${password(index)}\n`;
  const output = (password) => Array.from({ length: 1500 }, line(password)).join("");
  box.append("old", [
    { role: "user", content: "Something else first" },
    { role: "user", content: "Why does the walrus hang?" },
    ...turn(
      1,
      output((index) => `hunter2hunter${index}`),
    ),
    { role: "assistant", content: "Raise the timeout." },
  ]);
  const [{ session_id, matches }] = (await server.ok("search_sessions", { query: "walrus" })).sessions;
  const request = { session_id, seq: matches[0].seq };
  const pages = [await server.ok("read_session", request)];
  while (pages.at(-1).next_cursor)
    pages.push(await server.ok("read_session", { ...request, cursor: pages.at(-1).next_cursor }));
  const contents = pages.flatMap(({ messages }) => messages.flatMap((message) => message.contents));
  expect(pages.length).toBeGreaterThan(2);
  expect([contents[0].text, contents.at(-1).text]).toEqual([
    "Why does the walrus hang?",
    "Raise the timeout.",
  ]);
  expect(contents.map((content) => content.output ?? "").join("")).toBe(output(() => "[REDACTED]"));

  const { seq } = pages[1].messages[0];
  const skipped = await server.ok("read_session", { session_id, seq, query: "step 1400 ", limit: 1 });
  expect(skipped.messages[0].contents[0].output.slice(0, 200)).toContain("step 1400 ");
  expect(await server.refused("read_session", { session_id: "nope" })).toMatch(/names no session/);
  expect(await server.refused("read_session", { session_id, cursor: "x" })).toMatch(/cursor/);
});

test("a reply is framed as untrusted, and is neither offloaded nor indexed when it is stored", async () => {
  const { box, server } = await served();
  box.append("old", [{ role: "user", content: `The narwhal dives. ${"And again. ".repeat(2000)}` }]);
  const { text } = await server.call("read_session", { session_id: "old" });
  expect(text).toMatch(/^\{"untrusted":"Recalled by turnlog/);
  box.append("new", turn(1, text));
  expect(box.ok(["--session-events", "new", "--json"])).not.toContain('"artifact":');
  expect(box.json(["--search-sessions", "narwhal"]).sessions).toMatchObject([{ name: "old" }]);
});

test.each([
  [{}, /There is no tool/],
  [{ ...SEARCHING, tools: { search_sessions: false } }, /There is no tool/],
  [{ ...SEARCHING, tools: { read_session: false } }, /There is no tool/],
  [{ ...SEARCHING, permission: { rules: [{ tool: "search_sessions", effect: "deny" }] } }, /is denied/],
])("what forbids the search forbids reading, whatever a project says (%#)", async (config, refusal) => {
  const box = sandbox();
  configure(box, config);
  box.append("old", [{ role: "user", content: "private" }]);
  box.write("turnlog.json", '{"tools":{"search_sessions":true,"read_session":true}}');
  expect(await (await connected(box)).refused("read_session", { session_id: "old" })).toMatch(refusal);
});
