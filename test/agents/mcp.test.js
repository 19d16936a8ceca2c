import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { logged } from "../integrations/hooks/scene.js";
import { BIN } from "../support/sandbox.js";
import { configure, read, search, write } from "../tools/calling.js";
import { SUMMARY } from "./drivers/replies.js";
import { scene } from "./scene.js";

const DETAIL = "the staging port is 48211";

/** As docs/using/memory.md registers it, with the store's place, which the agent is not told otherwise. */
function register(box, name) {
  const server = { command: process.execPath, args: [BIN, "--mcp"] };
  if (name === "codex") {
    box.env.CODEX_TABLES = `[mcp_servers.turnlog]
command = ${JSON.stringify(server.command)}
args = ${JSON.stringify(server.args)}
env = { TURNLOG_HOME = ${JSON.stringify(box.home)} }
startup_timeout_sec = 60
required = true
`;
    return;
  }
  // Gemini CLI expands variables in its settings, and this store has one in its name.
  const script = box.write(
    join(box.root, "server.mjs"),
    `process.env.TURNLOG_HOME = ${JSON.stringify(box.home)};\nawait import(${JSON.stringify(BIN)});`,
  );
  const servers = JSON.stringify({ turnlog: { ...server, args: [script, "--mcp"] } });
  const path = join(box.userHome, ".gemini/settings.json");
  box.write(
    path,
    readFileSync(path, "utf8").replace("{", () => `{ "mcpServers": ${servers},`),
  );
}

test.each([
  ["codex", "by what it tells the server", false],
  ["codex", "with hooks too", true],
  ["gemini", "by its hooks", true],
])("%s, known %s, writes a note and recovers what its own compaction took", (name, _, hooked) => {
  const { box, turn } = scene(name);
  configure(box, { continuity: true });
  register(box, name);
  if (hooked) box.ok(["--install-hooks", name]);
  box.write(
    "deploy.log",
    `${"an ordinary line\n".repeat(200)}${DETAIL}\n${"another ordinary line\n".repeat(200)}`,
  );

  const note = write("handoff/ci.md", "Next: restart staging.");
  const early = [
    { shell: "cat deploy.log" },
    { mcp: "notes", input: name === "gemini" ? { ...note, wait_for_previous: true } : note },
  ];
  // Each agent compacts when its model reports a prompt of this size.
  const overflow = { shell: "echo checked", tokens: 900_000 };
  const late = [
    { mcp: "history", input: search("STAGING PORT") },
    { mcp: "notes", input: read("handoff/ci.md") },
  ];
  // Codex asks for its summary within the turn. Gemini CLI cuts only at a prompt, so it needs a second.
  const turns =
    name === "codex"
      ? [turn("Look into it", [...early, overflow, { say: SUMMARY }, ...late])]
      : [turn("Look into it", early), turn("Go on", [overflow, ...late], "--resume", "latest")];
  const requests = turns.flatMap((each) => each.requests);

  const [compacted, searched, last] = requests.slice(-3);
  expect(requests[1]).toContain(DETAIL);
  expect(compacted).toContain(SUMMARY);
  expect(compacted).not.toContain(DETAIL);
  expect(searched).toContain(DETAIL);
  expect(last.slice(last.lastIndexOf("Recalled by turnlog"))).toContain("Next: restart staging.");

  const { sessions } = box.json(["--list-sessions"]);
  expect(sessions).toMatchObject([{ source: name }]);
  expect(box.ok(["--notes", sessions[0].id, "handoff/ci.md", "--raw"])).toBe("Next: restart staging.");
  expect(logged(box)).toEqual([]);
});
