// Claude Code is the oracle: turnlog must hold the conversation that it last sent, and the usage that it was told.
import { expect, test } from "vitest";
import { logged } from "../integrations/hooks/scene.js";
import { BIN } from "../support/sandbox.js";
import { configure, write } from "../tools/calling.js";
import { scene } from "./scene.js";

/** Calls, results and texts, in order. What Claude Code says of its surroundings is not in its conversation. */
const itemsIn = (messages) =>
  messages
    .filter(({ role }) => role !== "system")
    .flatMap(({ role, content }) =>
      (typeof content === "string" ? [{ text: content }] : content).map(({ type, text, id, tool_use_id }) =>
        text ? `${role} ${text.trim()}` : `${type} ${id ?? tool_use_id}`,
      ),
    )
    .filter((item) => !item.startsWith("user <system-reminder>"));

const SUBAGENT = {
  tool: "Agent",
  input: {
    description: "Count",
    prompt: "count the lines",
    subagent_type: "general-purpose",
    run_in_background: false,
  },
};

test("through a subagent, a rewind, a compaction, a fork and a resume", () => {
  const { box, turn } = scene("claude-code");
  configure(box, { compaction: { recall: true } });
  box.ok(["--install-hooks", "claude-code"]);
  let asked = 0;
  let whole = ["--whole"];
  /** Runs a turn, and checks the store against it. A compaction's summary is in turnlog's handoff. */
  function agrees(prompt, steps, ...flags) {
    const { stdout, requests, asides } = turn(prompt, steps, "--output-format", "json", ...flags);
    const id = JSON.parse(stdout).session_id;
    asked += requests.length + asides.length;
    const { status, stdout: synced, stderr } = box.run(["--sync", "--json"]);
    expect([status, stderr, JSON.parse(synced).unknown, logged(box)]).toEqual([0, "", [], []]);
    expect(box.json(["--usage"]).total).toMatchObject({ input: 10 * asked, output: 5 * asked });

    const [opening, ...sent] = itemsIn(JSON.parse(requests.at(-1)).messages);
    const { messages } = JSON.parse(
      box.ok(["--project-session", id, "--to", "anthropic", "--open-ended", ...whole]),
    );
    expect(itemsIn(messages)).toEqual([
      expect.stringContaining(opening.slice("user ".length)),
      ...sent,
      "assistant All done.",
    ]);
    return { id, sent, request: requests.at(-1) };
  }

  const { id } = agrees("Describe the heron", [
    SUBAGENT,
    { say: "Fifty." },
    { write: "heron.txt", content: "a\n" },
  ]);
  expect(box.json(["--list-sessions", "--children", id]).total).toBe(1);
  const { events } = box.json(["--session-events", id]);
  const firstEnd = events.findLast(({ role }) => role === "assistant").src.key;
  agrees("two", [], "--resume", id);
  expect(agrees("three", [], "--resume", id, "--resume-session-at", firstEnd).sent).not.toContain("user two");

  // Claude Code does not write down what the request for a summary used.
  turn("/compact", [], "--resume", id);
  whole = [];
  const { sent, request } = agrees("four", [], "--resume", id);
  expect(sent[0]).toBe("assistant All done.");
  expect(request).toMatch(/<turnlog_recall>.*Describe the heron.*heron\.txt.*<\/turnlog_recall>/);
  expect(agrees("five", [], "--resume", id, "--fork-session").id).not.toBe(id);
});

test("it writes a note over MCP, as the session that it is", async () => {
  const { box, turn } = scene("claude-code");
  configure(box, { continuity: true });
  box.ok(["--install-hooks", "claude-code"]);
  // Claude Code expands variables in its settings, and this store has one in its name.
  const script = `process.env.TURNLOG_HOME = ${JSON.stringify(box.home)};\nawait import(${JSON.stringify(BIN)});`;
  const turnlog = { command: process.execPath, args: [box.write("server.mjs", script), "--mcp"] };
  const flags = [
    "--allowedTools",
    "mcp__turnlog__notes",
    "--mcp-config",
    JSON.stringify({ mcpServers: { turnlog } }),
  ];
  turn("Take a note", [{ mcp: "notes", input: write("plan", "restart staging") }], ...flags);
  const [{ id }] = box.json(["--list-sessions"]).sessions;
  expect([await (await box.open()).notes(id), logged(box)]).toMatchObject([
    [{ content: "restart staging" }],
    [],
  ]);
});
