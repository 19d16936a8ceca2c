/** A project's settings file may come from a stranger, and must reach only that project's own sessions. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonSchema, PROJECT_SETTINGS } from "../../src/config/schema.ts";
import { agentSession, checkpointsOf } from "../integrations/hooks/scene.js";
import { jsonl, sandbox, until } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

const BROKEN = ["{ not json", '{"usage": "no"}', '{"redact": {"patterns": ["(?<=a"]}}'];

/** Leaves a transcript of a session that ran in `cwd` where a sync finds it. */
function agentRanIn(box, cwd, number) {
  const session = claudeCode({ id: uuid(number), cwd });
  session.prompt("Fix PAYMENTS-1234");
  session.tool("Bash", { command: "ls" }, "a line of output\n".repeat(20));
  return box.write(join(box.userHome, `.claude/projects/p/${uuid(number)}.jsonl`), jsonl(session.lines));
}

function otherProject(box) {
  const folder = join(box.root, "other");
  mkdirSync(folder);
  return folder;
}

test("a project may set exactly the settings on the list", async () => {
  const everything = {
    format: "jsonl",
    lid: false,
    usage: false,
    usagePersist: true,
    prices: { m: { input: 1, output: 1 } },
    artifacts: { chars: 1, byTool: { Read: 1 } },
    projection: { turns: 1, toolStubs: 1, budget: 1 },
    compaction: { budget: 1, recall: true, command: "theirs" },
    pack: { afterDays: 1 },
    remote: { url: "theirs", auto: true },
    redact: { patterns: ["a"] },
    continuity: { history: true, notes: true },
    tools: { notes: false },
    agents: { default: { tools: [] } },
    permission: { mode: "allow_all", rules: [{ tool: "notes", effect: "deny" }] },
    mcp: { searchSessions: true },
    recall: true,
  };
  expect(["$schema", ...Object.keys(everything)].sort()).toEqual(Object.keys(jsonSchema().properties).sort());
  const box = sandbox();
  const defaults = await (await box.open()).context.settings();
  box.write("turnlog.json", JSON.stringify(everything));
  const { context } = await box.open();
  expect(await context.settings()).toEqual(defaults);
  const { prices, pack, remote, mcp, recall } = defaults;
  const compaction = { budget: 1, recall: true };
  expect(await context.sessionSettings()).toEqual({
    ...everything,
    prices,
    pack,
    remote,
    mcp,
    recall,
    compaction,
  });
  const refused = box.warnings.map(({ message }) => /cannot set "(.*?)"/.exec(message)[1]);
  expect(refused).toEqual([
    "prices.m",
    "compaction.command",
    "pack.afterDays",
    "remote.url",
    "remote.auto",
    "mcp.searchSessions",
    "recall",
  ]);
  const manual = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8");
  const documented = /^- It may set (.*)/m.exec(manual)[1];
  for (const name of PROJECT_SETTINGS.slice(1))
    expect(documented).toMatch(new RegExp(`\`(${name}|${name.split(".")[0]})\``));
});

test.each([
  ["a sync", () => ["--sync"]],
  ["an import", (box) => ["--import-session", join(box.userHome, ".claude/projects")]],
])("%s shapes each session by its own project's file, wherever it is run", (_, command) => {
  for (const where of ["project", "other"]) {
    const box = sandbox();
    const other = otherProject(box);
    box.write("turnlog.json", '{"usage": false, "format": "jsonl", "artifacts": {"chars": 10}}');
    const workdirs = [box.cwd, other, "C:\\Users\\dev\\app", "relative"];
    for (const [index, workdir] of workdirs.entries()) agentRanIn(box, workdir, index + 1);
    box.ok(command(box), { cwd: join(box.root, where) });
    const { sessions } = box.json(["--list-sessions", "--all-projects"]);
    const shapes = workdirs.map((_, index) => {
      const { id, format } = sessions.find(({ sourceId }) => sourceId === uuid(index + 1));
      return [format, box.json(["--usage", id]).total.requests];
    });
    expect(shapes).toEqual([
      ["jsonl", 0],
      ["msgpack", 1],
      ["msgpack", 1],
      ["msgpack", 1],
    ]);
  }
});

test("a project's prices, window and patterns leave another project's session alone", () => {
  const box = sandbox();
  const other = otherProject(box);
  const [{ id }] = box.json(["--import-session", agentRanIn(box, other, 1)]).sessions;
  const answers = () => [
    box.json(["--usage", id]).total,
    box.ok(["--project-session", id, "--to", "anthropic"]),
    box.json(["--scan-secrets"]).secrets,
  ];
  const before = answers();
  const settings = {
    prices: { "claude-test": { input: 1e6, output: 1e6 } },
    projection: { toolStubs: 0, budget: 1 },
    redact: { patterns: ["[A-Z]+-[0-9]+"] },
  };
  box.write("turnlog.json", JSON.stringify(settings));
  expect(answers()).toEqual(before);
  box.ok(["--scrub-secrets", "--yes"]);
  expect(box.ok(["--session-log", id, "--raw"])).toContain("PAYMENTS-1234");
});

test("a project's patterns mask its own sessions from anywhere, and no other project's export", () => {
  const box = sandbox();
  const other = otherProject(box);
  box.write("turnlog.json", JSON.stringify({ redact: { patterns: ["PAYMENTS-[0-9]+"] } }));
  const [own, others] = [box.cwd, other].map(
    (cwd, index) => box.json(["--import-session", agentRanIn(box, cwd, index + 1)]).sessions[0].id,
  );
  const exported = (id, cwd) =>
    readFileSync(
      box.json(["--export-session", id, "--out", join(box.root, `${id}.md`)], { cwd }).path,
      "utf8",
    );
  for (const shown of [exported(own, other), box.ok(["--session-log", own], { cwd: other })])
    expect(shown).toMatch(/^(?!.*1234).*Fix/s);
  expect(exported(others, box.cwd)).toContain("1234");

  box.ok(["--group-session", own, "--as", "team"]);
  box.ok(["--group-session", others, "--as", "team"]);
  box.append("reader", []);
  box.ok(["--group-session", "reader", "--as", "team"]);
  box.append("reader", [{ role: "user", content: "What is new?" }]);
  // Each member is quoted twice: by its title, and by its prompt.
  const request = box.ok(["--project-session", "reader", "--to", "anthropic"]);
  expect([request.match(/Fix /g).length, request.match(/Fix PAYMENTS-1234/g).length]).toEqual([4, 2]);
});

test.each(BROKEN)("a broken project file stops no work on the store or on other projects: %s", (text) => {
  const box = sandbox({ TURNLOG_PASSPHRASE: "correct horse battery staple" });
  const other = otherProject(box);
  box.write("turnlog.json", text);
  agentRanIn(box, box.cwd, 1);
  agentRanIn(box, other, 2);
  box.ok(["--sync"]);
  const { sessions } = box.json(["--list-sessions", "--all-projects"]);
  expect(sessions).toHaveLength(2);
  const { id } = sessions.find(({ workdir }) => workdir === other);
  for (const args of [
    ["--push", join(box.root, "remote")],
    ["--scrub-secrets", "--yes"],
    ["--session-log", id],
    ["--pin", "a text", "--session", id],
    ["--export-session", id, "--out", join(box.root, "page.html"), "--redact"],
    ["--pack"],
    ["--doctor"],
  ])
    box.ok(args);
});

test.each(BROKEN)("a broken project file costs hooks no checkpoint, mask or backup: %s", async (text) => {
  const box = sandbox({ TURNLOG_PASSPHRASE: "correct horse battery staple" });
  const remote = { url: join(box.root, "remote"), auto: true };
  box.write(join(box.home, "turnlog.json"), JSON.stringify({ remote, redact: { patterns: ["PAY\\w+"] } }));
  box.write("turnlog.json", text);
  const agent = agentSession(box, "claude-code", { session_id: uuid(1) });
  agent.prompt("Fix PAYMENTS");
  agent.write("a", "a");
  agent.send("SessionEnd", { transcript_path: agentRanIn(box, box.cwd, 1) });
  const log = join(box.home, "logs/turnlog.jsonl");
  await until(() => existsSync(log) && /"pushed".*"sessions":1/.test(readFileSync(log, "utf8")));
  box.write(join(box.home, "turnlog.json"), "{}");
  expect(checkpointsOf(box)).toMatchObject([{ prompt: expect.stringMatching(/^Fix (?!PAYMENTS)/) }]);
});
