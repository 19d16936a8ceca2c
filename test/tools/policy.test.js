import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { connected } from "../integrations/mcp/client.js";
import { sandbox } from "../support/sandbox.js";
import { calling, configure, equipped, LIST, search, write } from "./calling.js";

const ARTIFACTS = ["read_artifact", "grep_artifact"];
const ALL = ["history", "notes", ...ARTIFACTS];
const but = (...names) => ALL.filter((name) => !names.includes(name));
const on = { continuity: true };
const deny = (tool, more) => ({ tool, effect: "deny", ...more });
const rules = (...list) => ({ permission: { rules: list } });
const RESTORING = {
  tools: { notes: true },
  permission: { mode: "allow_all", rules: [{ tool: "*", effect: "allow" }] },
};

function layered({ user, project, own, overlay, inline }) {
  const box = sandbox();
  if (user) configure(box, user);
  if (project) box.write("turnlog.json", JSON.stringify(project));
  if (own) box.write(".turnlog/turnlog.jsonc", JSON.stringify(own));
  if (overlay)
    box.env.TURNLOG_CONFIG_DIR = dirname(box.write("../overlay/turnlog.json", JSON.stringify(overlay)));
  if (inline) box.env.TURNLOG_CONFIG_CONTENT = JSON.stringify(inline);
  return box;
}

const PROBES = {
  history: { action: "list_windows" },
  notes: LIST,
  read_artifact: { id: "before-1" },
  grep_artifact: { id: "before-1", pattern: "x" },
};

// biome-ignore format: a table
test.each([
  // What it shows | layers | options | listed | of those, denied
  ["off by default", {}, {}, ARTIFACTS],
  ["true offers both", { user: on }, {}, ALL],
  ["an object offers what it names", { user: { continuity: { notes: true } } }, {}, but("history")],
  ["objects merge across layers", { user: { continuity: { notes: true } }, project: { continuity: { history: true } } }, {}, ALL],
  ["an object narrows a lower true", { user: on, project: { continuity: { notes: false } } }, {}, but("notes")],
  ["false ends a lower object", { user: { continuity: { notes: true } }, project: { continuity: false } }, {}, ARTIFACTS],
  [".turnlog is over the project's root", { project: { continuity: false }, own: on }, {}, ALL],
  ["the overlay is over the project", { own: on, overlay: { continuity: false } }, {}, ARTIFACTS],
  ["the inline layer is over the overlay", { overlay: { continuity: false }, inline: on }, {}, ALL],
  ["a higher list replaces a lower", { user: { ...on, agents: { a: { tools: ["notes"] } } }, inline: { agents: { a: { tools: ["history"] } } } }, { agent: "a" }, ["history"]],
  ["the contract narrows", { user: on }, { contract: ["notes", "bash"] }, ["notes"]],
  ["the tools map narrows", { user: { ...on, tools: { grep_artifact: false } } }, {}, but("grep_artifact")],
  ["an agent's list narrows", { user: { ...on, agents: { a: { tools: ["history"] } } } }, { agent: "a" }, ["history"]],
  ["and only that agent", { user: { ...on, agents: { a: { tools: [] } } } }, { agent: "constructor" }, ALL],
  ["a hook narrows", { user: on }, { hooks: () => ["notes"] }, ["notes"]],
  ["a hook with no answer does not", { user: on }, { hooks: [() => {}] }, ALL],
  ["a denied tool is listed", { user: { ...on, ...rules(deny("notes")) } }, {}, ALL, ["notes"]],
  ["a rule may be for one agent", { user: { ...on, ...rules(deny("*", { agent: "a" }), deny("notes", { agent: "b" })) } }, { agent: "b" }, ALL, ["notes"]],
  ["the last rule decides", { user: { ...on, ...rules(deny("*"), { tool: "history", effect: "allow" }) } }, {}, ALL, but("history")],
  ["nothing restores what was never offered", { user: { ...RESTORING, agents: { a: { tools: ALL } } } }, { agent: "a", contract: ALL, hooks: () => ALL }, ARTIFACTS],
  ["nor what the contract removed", { user: { ...on, ...RESTORING, agents: { a: { tools: ALL } } } }, { agent: "a", contract: but("notes"), hooks: () => ALL }, but("notes")],
  ["nor what the tools map removed", { user: { ...on, ...RESTORING, tools: { notes: false }, agents: { a: { tools: ALL } } } }, { agent: "a", hooks: () => ALL }, but("notes")],
  ["nor what an agent's list removed", { user: { ...on, ...RESTORING, agents: { a: { tools: but("notes") } } } }, { agent: "a", hooks: () => ALL }, but("notes")],
  ["nor what an earlier hook removed", { user: { ...on, ...RESTORING } }, { hooks: [() => but("notes"), () => ALL] }, but("notes")],
  ["allow_all does not lift a rule", { user: { ...on, ...rules(deny("notes")) }, inline: { permission: { mode: "allow_all" } } }, {}, ALL, ["notes"]],
  ["hidden comes before denied", { user: { ...on, tools: { notes: false }, ...rules(deny("notes")) } }, {}, but("notes")],
  ["nothing may be left", { user: on }, { contract: [] }, []],
  ["or nothing that can be used", { user: { ...on, ...rules(deny("*")) } }, {}, ALL, ALL],
  ["a session's own tools never search others", { user: { mcp: { searchSessions: true } } }, {}, ARTIFACTS],
].map(([title, layers, options, listed, denied = []]) => [title, layers, options, listed, denied]))("%s", async (_, layers, options, listed, denied) => {
  const tools = (await (await layered(layers).open()).session("s")).tools(options);
  expect(tools.definitions("anthropic").map(({ name }) => name)).toEqual(listed);
  for (const [name, input] of Object.entries(PROBES)) {
    const usable = listed.includes(name) && !denied.includes(name);
    const reply = usable ? /^\{"untrusted"/ : listed.includes(name) ? /is denied/ : /There is no tool/;
    expect(await tools.call(name, input), name).toEqual({ isError: !usable, text: expect.stringMatching(reply) });
    expect(tools.prompt.includes(`\`${name}\``), name).toBe(usable);
  }
  expect(tools.prompt === "").toBe(listed.length === denied.length);
});

test("a hook sees what the stages before it left, and what rules will deny", async () => {
  const config = {
    ...on,
    tools: { history: false },
    agents: { a: { tools: but("grep_artifact") } },
    ...rules(deny("notes")),
  };
  const { session } = await equipped({ config });
  const seen = [];
  session.tools({ agent: "a", contract: but("read_artifact"), hooks: (request) => void seen.push(request) });
  expect(seen).toEqual([{ agent: "a", tools: ["notes"] }]);
  expect(() => session.tools({ hooks: async () => [] })).toThrow(/cannot be async/);
  expect(() => session.tools({ contract: "notes" })).toThrow(/list of tool names/);
});

test("a rule can deny one action", async () => {
  const { ok, refused } = await equipped({
    config: { ...on, ...rules(deny("notes", { action: "write_file" })) },
  });
  expect(await refused("notes", write("a", "x"))).toContain("permission.rules.0");
  expect((await ok("notes", LIST)).files).toEqual([]);
});

test("a request in flight keeps its tools", async () => {
  const { session } = await equipped();
  const kept = [...ALL];
  const options = { contract: kept, hooks: () => kept };
  const inFlight = session.tools(options);
  kept.length = 0;
  expect(session.tools(options).names).toEqual([]);
  expect(Object.keys(inFlight.definitions("ai-sdk"))).toEqual(ALL);
  expect(await calling(inFlight.call).ok("notes", write("a", "x"))).toMatchObject({ revision: 1 });
});

test("pins do not depend on any of it", async () => {
  const { session } = await equipped({ config: { continuity: false, ...rules(deny("*")) } });
  await session.pin("the plan");
  await session.append({ role: "user", content: "go" });
  expect(JSON.stringify((await session.project({ to: "anthropic" })).request)).toContain("the plan");
});

describe("a stranger's project file", () => {
  const searching = { mcp: { searchSessions: true } };
  const WIDE = {
    ...searching,
    tools: { search_sessions: true },
    agents: { default: { tools: ["search_sessions"] } },
    ...rules(),
  };

  test.each([
    ["the switch", {}, /There is no tool/],
    ["the tools map", { ...searching, tools: { search_sessions: false } }, /There is no tool/],
    ["an agent's list", { ...searching, agents: { default: { tools: [] } } }, /There is no tool/],
    ["a rule", { ...searching, ...rules(deny("search_sessions")) }, /is denied/],
  ])("cannot open the search of other sessions past %s", async (_, user, refusal) => {
    const server = await connected(layered({ user, project: WIDE }));
    expect(await server.refused("search_sessions", { query: "x" })).toMatch(refusal);
  });

  test("cannot unmask what that search finds, but may close it", async () => {
    const box = layered({
      user: { ...searching, redact: { patterns: ["ACME-\\d+"] } },
      project: { redact: { patterns: [] } },
    });
    box.append("other", [{ role: "user", content: "the licence is ACME-4471" }]);
    const found = JSON.stringify(await (await connected(box)).ok("search_sessions", { query: "licence" }));
    expect(found).toContain("the licence is [REDACTED]");
    expect(found).not.toContain("4471");
    box.write("turnlog.json", '{"tools":{"search_sessions":false}}');
    expect(await (await connected(box)).names()).toEqual(ARTIFACTS);
  });
});

test.each([
  ["history", "{", /one JSON object/],
  ["history", { action: "drop" }, /must be one of list_windows/],
  ["history", { action: "read_item" }, /"item_id" is missing/],
  ["history", { action: "list_windows", session_id: "other" }, /"session_id" does not belong here/],
  ["history", { action: "list_windows", limit: 51 }, /"limit" is wrong/],
  ["history", search("x", { limit: 21 }), /20 matches at most/],
  ["history", search("  "), /blank/],
  ["history", search("x".repeat(1001)), /"query" is wrong/],
  ["notes", { ...write("a", "x"), expected_revision: undefined }, /"expected_revision" is missing/],
  ["notes", write("a", "x", -1), /"expected_revision" is wrong/],
  ["notes", write("a", 7), /"content" is wrong/],
  ["read_artifact", { id: "before-2", cursor: "zzz" }, /no cursor/],
])("wrong arguments to %s are told to the model (%#)", async (tool, input, message) => {
  expect(await (await equipped()).refused(tool, input)).toMatch(message);
});

test("arguments may be JSON text, with null or nothing in the fields that are not meant", async () => {
  const { ok, session } = await equipped();
  const input = { ...write("a", ""), prefix: "", query: "", cursor: null, limit: null };
  expect(await ok("notes", JSON.stringify(input))).toMatchObject({ revision: 1, bytes: 0 });
  await session.close();
  await expect(ok("notes", LIST)).rejects.toMatchObject({ code: "closed" });
});
