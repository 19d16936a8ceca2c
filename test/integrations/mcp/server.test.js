import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { turn } from "../../projection/histories.js";
import { jsonl, sandbox } from "../../support/sandbox.js";
import { claudeCode, codex, uuid } from "../../support/transcripts.js";
import { append, configure, LIST, read, search, write } from "../../tools/calling.js";
import { agentSession, checkpointsOf, logged } from "../hooks/scene.js";
import { connected } from "./client.js";

function configured(config) {
  const box = sandbox();
  configure(box, { continuity: true, ...config });
  return box;
}

test("the official client writes a note and recovers a compacted detail, while others write the session", async () => {
  const box = configured();
  box.append("work", turn(1, `${"noise\n".repeat(900)}port 48211\n${"noise\n".repeat(900)}`));
  const server = await connected(box, ["--session", "work"]);
  expect(await server.names()).toEqual(["history", "notes", "read_artifact", "grep_artifact"]);
  expect(server.client.getInstructions()).toContain("`history`");
  await server.ok("notes", append("plan", "restart"), { callId: "c1" });
  expect(await server.ok("notes", append("plan", "restart"), { callId: "c1" })).toMatchObject({
    replayed: true,
  });

  box.append("work", turn(2));
  box.ok(["--compact", "work"]);
  expect(box.ok(["--project-session", "work", "--to", "anthropic"])).not.toContain("48211");
  expect(box.json(["--inspect-session", "work"]).status).toBe("idle");
  expect((await server.ok("history", search("port 4"))).matches).toMatchObject([
    { snippet: expect.stringContaining("port 48211") },
  ]);
  expect((await server.ok("notes", read("plan"))).content).toBe("restart");
});

test("it has the library's definitions and policy, for the agent that it is started as", async () => {
  const rules = [{ tool: "history", agent: "a", effect: "deny" }];
  const box = configured({ agents: { a: { tools: ["history", "notes"] } }, permission: { rules } });
  const own = (await (await box.open()).session("s")).tools({ agent: "a" });
  const server = await connected(box, ["--session", "s", "--agent", "a"]);
  const { tools } = await server.client.listTools();
  expect(
    tools.map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema })),
  ).toEqual(own.definitions("anthropic"));
  expect(server.client.getInstructions()).toBe(own.prompt);
  await server.ok("notes", write("a", "x"));
  for (const [name, input] of [
    ["history", search("x")],
    ["read_artifact", { id: "before-2" }],
    ["notes", LIST],
  ])
    expect(await server.call(name, input)).toEqual(await own.call(name, input));
});

test("search across sessions needs no session, and can stay in this project", async () => {
  const box = configured({ mcp: { searchSessions: true } });
  box.append("here", [{ role: "user", content: "the walrus is here" }]);
  const cwd = join(box.write("../other/.git/HEAD", ""), "../..");
  box.ok(["--append", "there"], {
    cwd,
    input: jsonl([{ role: "user", content: "a walrus, DB_PASSWORD=hunter2hunter2" }]),
  });
  const { ok } = await connected(box);
  const found = async (more) =>
    (await ok("search_sessions", { query: "walrus", ...more })).sessions.map(
      ({ title, matches }) => `${title}: ${matches.at(-1).snippet}`,
    );
  expect((await found()).sort()).toEqual([
    "here: the walrus is here",
    "there: a walrus, DB_PASSWORD=[REDACTED]",
  ]);
  const report = `Error: the "walrus is NOT here (${"see the log: ".repeat(4000)}`;
  expect(await found({ query: report })).toContain("here: the walrus is here");
  expect(JSON.stringify(await ok("search_sessions", { query: report })).length).toBeLessThan(2000);
  expect(await found({ this_project: true })).toEqual(["here: the walrus is here"]);
  const session_id = box.json(["--inspect-session", "here"]).id;
  expect(await found({ session_id, role: "user", since: "1h" })).toEqual(["here: the walrus is here"]);
  for (const filter of [
    { role: "tool" },
    { until: "1h" },
    { source: "codex" },
    { model: "gpt" },
    { branch: "main" },
  ])
    expect(await found(filter)).toEqual([]);
});

test("stdout is the protocol's alone, a bad line is passed over, and calls are answered after stdin ends", () => {
  const box = configured({ unknown: 1 });
  box.append("s", []);
  const call = (id, input) => ({
    jsonrpc: "2.0",
    id,
    method: "tools/call",
    params: { name: "notes", arguments: input },
  });
  const input = `not json\n${jsonl([{ jsonrpc: "2.0", id: 0, method: "server/discover" }, call(1, write("a", "x")), call(2, read("a"))])}`;
  const { status, stdout, stderr } = box.run(["--mcp", "--session", "s"], { input });
  expect([status, stderr]).toEqual([0, expect.stringMatching(/not a setting.*Not an MCP message/s)]);
  expect(stdout.trim().split("\n").map(JSON.parse)).toMatchObject([
    { id: 0, error: { code: -32601 } },
    { id: 1, result: { isError: false } },
    { id: 2, result: { content: [{ text: expect.stringContaining('"content":"x"') }] } },
  ]);
  expect(box.run(["--mcp"], { input: "x".repeat(11 << 20) })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("10 MiB"),
  });
  expect(box.run(["--mcp", "--session", "nope"], { input: "" })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no session"),
  });
});

describe("which session is calling", () => {
  const said = async (server, meta) =>
    (await server.ok("history", search("said"), meta)).matches.map(({ snippet }) => snippet);

  /** A session of Claude Code in the middle of its turn, which no hook has imported yet. */
  function working(box, n, cwd = box.cwd) {
    const agent = claudeCode({ id: uuid(n), cwd });
    agent.prompt(`said in ${n}`);
    const transcript_path = box.write(
      join(box.userHome, `.claude/projects/p/${uuid(n)}.jsonl`),
      jsonl(agent.lines),
    );
    return agentSession(box, "claude-code", { session_id: uuid(n), transcript_path, cwd });
  }

  test("Codex says so with each call, and its file is read up to the moment", async () => {
    const box = configured();
    const server = await connected(box, [], { name: "codex-mcp-client" });
    const [root, child] = [1, 2].map((n) => codex({ id: uuid(n), cwd: box.cwd }));
    const say = (agent, text) => {
      agent.prompt(text);
      box.write(
        join(box.userHome, `.codex/sessions/2026/03/02/rollout-x-${agent.lines[0].payload.id}.jsonl`),
        jsonl(agent.lines),
      );
    };
    const meta = (n) => ({ sessionId: uuid(1), threadId: uuid(n) });
    say(root, "said first");
    say(child, "said by the subagent");
    expect(await said(server, meta(1))).toEqual(["said first"]);
    say(root, "said since");
    expect(await said(server, meta(1))).toEqual(["said since", "said first"]);
    expect(await said(server, meta(2))).toEqual(["said by the subagent"]);
    expect(await server.refused("notes", LIST, meta(3))).toContain("TURNLOG_HOME");

    box.ok(["--delete-session", uuid(1), "--yes"]);
    expect(await server.refused("notes", LIST, meta(1))).toContain("deleted");
  });

  test("Claude Code says so in the environment, which another agent may only have inherited", async () => {
    const box = configured();
    working(box, 1);
    const env = { CLAUDE_CODE_SESSION_ID: uuid(1) };
    expect(await said(await connected(box, [], { name: "claude-code", env }))).toEqual(["said in 1"]);
    const nested = await connected(box, [], { name: "gemini-cli-mcp-client", env });
    expect(await nested.refused("notes", LIST)).toContain("cannot tell which session");
  });

  test("hooks tell two sessions apart by the call, outrank a stale environment, and never guess", async () => {
    const box = configured();
    const [one, two] = [working(box, 1), working(box, 2)];
    const server = await connected(box, [], {
      name: "claude-code",
      env: { CLAUDE_CODE_SESSION_ID: uuid(1) },
    });
    one.prompt("go");
    two.prompt("go");
    expect(await server.refused("history", search("said"))).toMatch(
      /any of the sessions \w+, \w+, .*--session/,
    );

    const end = two.begin("mcp__turnlog__history", { query: "said", action: "search_contents" });
    expect(await said(server)).toEqual(["said in 2"]);
    one.begin("mcp__memory__history", search("said"));
    expect(await server.refused("history", search("said"))).toContain("does not guess");
    box.write("by-hand.txt", "x");
    end();
    expect(await said(server)).toEqual(["said in 1"]);
    // No scan is made around a server that is known to be turnlog.
    expect(checkpointsOf(box).map(({ tool }) => tool)).toEqual(["mcp__memory__history"]);

    one.stop();
    two.stop();
    expect([readdirSync(join(box.home, "callers")), logged(box)]).toEqual([[], []]);
  });

  test("failing that, it is the one turn under way in this project, by this agent", async () => {
    const box = configured();
    const server = await connected(box);
    working(box, 2, join(box.write("../other/.git/HEAD", ""), "../..")).prompt("go");
    expect(await server.refused("notes", LIST)).toMatch(/cannot tell.*--session.*--install-hooks/);
    working(box, 1).prompt("go");
    expect(await said(server)).toEqual(["said in 1"]);
    expect(
      await (await connected(box, [], { name: "gemini-cli-mcp-client" })).refused("notes", LIST),
    ).toContain("cannot tell");

    // The agent crashed, and its lease ran out.
    for (const name of readdirSync(join(box.home, "running")))
      utimesSync(join(box.home, "running", name), 0, 0);
    expect(await server.refused("notes", LIST)).toContain("cannot tell");
  });
});
