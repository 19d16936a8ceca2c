import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { configure } from "../tools/calling.js";

function layered() {
  const box = sandbox({ TURNLOG_PROJECTION_TURNS: "3" });
  const rules = [{ tool: "notes", action: "write_file", agent: "reviewer", effect: "deny" }];
  const user = configure(box, {
    continuity: true,
    mcp: { searchSessions: true },
    tools: { search_sessions: false },
    permission: { rules },
  });
  const project = box.write(
    "turnlog.jsonc",
    '{"continuity": {"history": false}, "tools": {"search_sessions": true}, "agents": {"reviewer": {"tools": ["notes", "read_artifact", "search_sessions"]}}}',
  );
  return { box, user, project };
}

test("--debug config gives each value with the layer that set it", () => {
  const { box, user, project } = layered();
  expect(box.json(["--debug", "config"]).values).toEqual(
    expect.arrayContaining([
      { key: "continuity.notes", value: true, source: user },
      { key: "continuity.history", value: false, source: project },
      { key: "projection.turns", value: 3, source: "TURNLOG_PROJECTION_TURNS" },
      { key: "projection.toolStubs", value: 8, source: "default" },
      { key: "compaction.budget", value: null, source: "default" },
    ]),
  );
  expect(box.ok(["--debug", "config"])).toMatch(/^projection.turns +3 +TURNLOG_PROJECTION_TURNS$/m);
});

test("--debug agent and permissions say what removed each tool, and where that is set", () => {
  const { box, user, project } = layered();
  expect(box.json(["--debug", "agent", "reviewer"])).toMatchObject({
    tools: ["notes", "read_artifact"],
    verdicts: [
      { tool: "history", state: "hidden", by: "continuity.history", source: project },
      { tool: "notes", state: "partly denied", by: "permission.rules.0", source: user },
      { tool: "read_artifact", state: "allowed", by: null },
      { tool: "grep_artifact", state: "hidden", by: "agents.reviewer.tools", source: project },
      { tool: "search_sessions", state: "hidden", by: "tools.search_sessions", source: user },
      { tool: "read_session", state: "hidden", by: "agents.reviewer.tools", source: project },
    ],
  });
  expect(box.ok(["--debug", "permissions", "--agent", "reviewer"])).toMatch(
    /^notes append_to_file +allowed\nnotes write_file +denied +permission.rules.0 /m,
  );
  expect(box.ok(["--debug", "permissions"])).toMatch(/^notes write_file +allowed$/m);
  expect([["--debug"], ["--debug", "agent"]].map((args) => box.run(args).status)).toEqual([2, 2]);
});

test("--debug paths works while the config is broken", () => {
  const box = sandbox();
  const path = box.write(".turnlog/turnlog.json", "{");
  const { config, ...places } = box.json(["--debug", "paths"]);
  expect(places).toMatchObject({ home: box.home, workspace: box.cwd, sessions: join(box.home, "sessions") });
  expect(config.filter(({ exists }) => exists)).toEqual([{ layer: "project", path, exists: true }]);
});
