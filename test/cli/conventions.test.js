import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { appendDiagnostic } from "../../src/storage/failures.ts";
import { COMMAND_NAMES, COMMANDS } from "../support/commands.js";
import { BIN, jsonl, needs, ROOT, sandbox, shellQuote } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });
const turnlog = `${shellQuote(process.execPath)} ${shellQuote(BIN)}`;

test("help names every command, and each command has its own", () => {
  const box = sandbox();
  const screen = box.ok(["--help"]).trimEnd().split("\n");
  expect(screen.length).toBeLessThan(24);
  expect(screen.filter((line) => line.length > 80)).toEqual([]);
  const flags = screen.join(" ").match(/--(?!help|json)[a-z-]+/g);
  expect(flags.filter((flag) => !COMMAND_NAMES.includes(flag))).toEqual([]);
  expect(box.ok(["--help", "undo"])).toBe(box.ok(["--undo", "--help"]));
  for (const args of [
    ["--help", "checkpoint"],
    ["--checkpoint", "--help"],
  ])
    expect(box.ok(args)).toContain("--checkpoint revert N");
  expect(box.ok(["--help", "backup"])).toContain("--verify-remote");
  expect(box.ok(["--help", "penguin"])).toContain("No command's description has that word.");
  const help = box.ok(["--help", "all"]);
  expect(COMMAND_NAMES.filter((name) => !help.includes(name))).toEqual([]);
  expect(box.ok(["--undo", "--help"])).toContain("--dry-run");
  expect(box.ok(["-v"])).toBe(`turnlog ${JSON.parse(readFileSync(join(ROOT, "package.json"))).version}\n`);
  expect(existsSync(box.home)).toBe(false);
});

test.each([
  [["--list-sesions"], "Did you mean --list-sessions?"],
  [["--search", "x"], "Did you mean --search-sessions?"],
  [["--log", "x"], "Did you mean --session-log?"],
  [["list-sessions"], "did you mean --list-sessions?"],
  [["--undo", "--redo"], "one command at a time"],
  [["--undo", "--literal"], "does not take --literal"],
  [["--rename-session", "a"], "needs --as NAME"],
  [["--rename-session", "a", "--as", "--json"], "--as needs a value"],
  [["--search-sessions"], "needs QUERY"],
  [["--search-sessions", "two", "words"], "Put quotes"],
  [["--search-sessions", ""], "an empty word"],
  [["--inspect-session", ""], "an empty word"],
  [["--prune-sessions", "--older-than", "0", "--delete", "--yes", "--project", ""], "an empty word"],
  [["--list-sessions", "-n", "many"], "whole number"],
  [["--list-sessions", "--sort", "size"], "one of updated, created"],
  [["--list-sessions", "--roots", "--no-roots"], "not both"],
  [["--checkpoint", "view"], "one of list, show, diff"],
  [["--session", "../x"], "looks like a path"],
])("%j is wrong usage", (args, message) => {
  expect(sandbox().run(args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("an empty result is a success, and an unknown session a failure", () => {
  const box = sandbox();
  expect(box.json(["--list-sessions"])).toMatchObject({ sessions: [], total: 0 });
  expect(JSON.parse(box.ok(["--search-sessions", "x", "--format", "json"])).hits).toEqual([]);
  expect(box.json(["--checkpoint", "list"]).checkpoints).toEqual([]);
  expect(box.json(["--undo"]).outcome).toBe("nothing");
  expect(box.run(["--session-log", "nope"])).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/^turnlog: There is no session "nope"/),
  });
  expect([existsSync(box.home), existsSync(box.path(".turnlog"))]).toEqual([false, false]);
});

test("--append takes a file as people save it, and a bad line costs only itself", () => {
  const box = sandbox();
  const lines = [
    `\ufeff${JSON.stringify(user("one"))}`,
    "",
    "{oops",
    '{"role":"wizard"}',
    `{"role":"user","content":"x","deep":${"[".repeat(9999)}${"]".repeat(9999)}}`,
    JSON.stringify(user("two")),
  ];
  const { status, stdout, stderr } = box.run(["--append", "work", "--json"], { input: lines.join("\r\n") });
  expect(status).toBe(1);
  expect(stdout.trimEnd().split("\n").map(JSON.parse)).toMatchObject([
    { seq: 2 },
    { line: 3 },
    { line: 4 },
    { line: 5, error: { code: "too_large" } },
    { seq: 3 },
  ]);
  expect(stderr).toMatch(/Line 3 .*not JSON.*\n.*Line 4 .*"role" must be.*\n.*Line 5 .*deeper than 256/);
  expect(box.json(["--session-events", "work", "--after-seq", "2", "--limit", "1"]).events).toMatchObject([
    { seq: 3, type: "message" },
  ]);
});

test("a provider's message without --from is refused, not misread", () => {
  const box = sandbox();
  const response = { role: "assistant", content: [{ type: "text", text: "hi" }], usage: { input_tokens: 5 } };
  const result = { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "x" }] };
  const { stderr } = box.run(["--append", "work"], { input: jsonl([response, result]) });
  expect(stderr.match(/--from anthropic/g)).toHaveLength(2);
  box.append("work", [response, result], "--from", "anthropic");
  expect(box.json(["--inspect-session"])).toMatchObject({ messages: 2, toolResults: 1, usage: { input: 5 } });
});

test("stored control characters never reach the output live", () => {
  const box = sandbox();
  const hostile = "marker \x1b]0;owned\x07 \x1b[2J \x9b1A \r \u202e end";
  // A list shows profiles only if they differ.
  box.append("plain", [user("hello")]);
  box.append(
    "work",
    [user(hostile), { role: "tool", name: hostile, content: `${hostile}\n`.repeat(200), model: hostile }],
    "--profile",
    hostile,
  );
  box.ok(["--write-file", hostile, "--session", "work"], { input: hostile });
  const [id] = /(?<=artifact=)\w+/.exec(box.ok(["--session-log", "work"]));
  const commands = [
    ["--list-sessions"],
    ["--inspect-session"],
    ["--session-log", "work"],
    ["--session-events", "work"],
    ["--search-sessions", "marker"],
    ["--checkpoint", "list"],
    ["--checkpoint", "diff", "1"],
    ["--read-artifact", id, "--raw"],
    ["--grep-artifact", id, "--pattern", "marker"],
    ["--undo", "--dry-run"],
    ["--session-events", "work", "--json"],
  ];
  for (const args of commands) {
    const shown = box.atTerminal([...args, "--plain"]).stdout.replaceAll("\r\n", "\n");
    expect(shown, args[0]).toContain("marker");
    expect(
      [...shown].filter((char) => "\x1b\x07\x9b\r\u202e".includes(char)),
      args[0],
    ).toEqual([]);
  }
  expect(box.json(["--session-events", "work"]).events[1].content[0].text).toBe(hostile);
});

test("colour is for a terminal, unless it is refused", () => {
  const box = sandbox();
  box.append("work", [user("find the heron")]);
  const args = ["--search-sessions", "heron"];
  expect(box.atTerminal(args).stdout).toContain("\x1b[1;33mheron");
  for (const shown of [
    box.ok(args),
    box.atTerminal([...args, "--plain"]).stdout,
    box.atTerminal(args, { env: { NO_COLOR: "1" } }).stdout,
  ]) {
    expect(shown).toContain("find the heron");
    expect(shown).not.toContain("\x1b");
  }
});

test("secrets are masked on the way out unless --raw, and are stored as they came", () => {
  const box = sandbox({ TURNLOG_CONFIG_CONTENT: '{"redact":{"patterns":["ACME-[0-9]+"]}}' });
  box.append("work", [user(`marker ${["DB_PASSWORD", "hunter2hunter2"].join("=")} and ACME-4711`)]);
  for (const args of [
    ["--session-log", "work"],
    ["--session-events", "work", "--json"],
    ["--search-sessions", "marker", "--json"],
    ["--search-sessions", "marker"],
  ]) {
    expect(box.ok(args)).not.toMatch(/hunter2|4711/);
    expect(box.ok([...args, "--raw"])).toMatch(/hunter2hunter2 and ACME-4711/);
  }
});

test.each([
  [["plain", "作業ログ", "Привет"], "長い題名".repeat(20)],
  [["plain", "👩‍👩‍👧 family", "नमस्ते"], "🎉".repeat(60)],
])("a table lines up by display width, and cuts titles at 48 (%j)", (names, title) => {
  const box = sandbox();
  for (const name of names) box.ok(["--session", name]);
  box.write(
    "a.jsonl",
    jsonl([{ type: "user", sessionId: "s", uuid: "u", cwd: box.cwd, message: user(title) }]),
  );
  box.ok(["--import-session", "a.jsonl"]);
  const lines = box.ok(["--list-sessions"]).trimEnd().split("\n");
  expect(new Set(lines.map((line) => stringWidth(line))).size).toBe(1);
  expect(stringWidth(/\S+…/.exec(lines.join("\n"))[0])).toBe(47);
});

test("a closed pipe ends the command quietly", () => {
  const box = sandbox();
  box.append("work", [Array.from({ length: 3000 }, (_, index) => user(`message ${index} `.repeat(20)))]);
  expect(
    box.exec("bash", ["-c", `set -o pipefail; ${turnlog} --session-log work | head -n 1`]),
  ).toMatchObject({ status: 0, stderr: "" });
});

test("a closed pipe does not cut an append short, or turn a refusal into a success", () => {
  const box = sandbox();
  // The reader has gone before the command starts.
  const unread = (args, input) =>
    box.exec("bash", ["-c", `exec > >(true); wait $!; ${turnlog} ${args}`], { input }).status;
  expect(unread("--append work --json", jsonl([user("one"), user("two"), user("three")]))).toBe(0);
  expect(unread("--delete-session work")).toBe(3);
  expect(box.json(["--inspect-session"]).messages).toBe(3);
});

test("the log and an export show that a compaction was taken back", () => {
  const box = sandbox();
  box.append("work", [user("go"), { role: "assistant", content: "word ".repeat(3000) }]);
  for (const flag of ["--compact", "--uncompact"]) box.ok([flag, "work"]);
  expect(box.ok(["--session-log", "work"])).toMatch(
    /^compaction #(\d+).*The compaction at #\1 was taken back/ms,
  );
  expect(box.json(["--session-log", "work"]).messages.at(-1).cause).toBe("uncompact");
  const { path } = box.json(["--export-session", "work", "--out", "out", "--to", "markdown"]);
  expect(box.read(path)).not.toContain("compacted");
});

test("deleting asks at a terminal, and needs --yes anywhere else", () => {
  const box = sandbox();
  box.ok(["--session", "work"]);
  expect(box.run(["--delete-session", "work"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("--yes"),
  });
  expect(box.atTerminal(["--delete-session", "work"], { input: "n\n" }).status).toBe(3);
  expect(box.json(["--list-sessions"]).total).toBe(1);
  expect(box.atTerminal(["--delete-session", "work"], { input: "y\n" }).status).toBe(0);
  expect(box.json(["--list-sessions"]).total).toBe(0);
});

test("the diagnostic log follows its level, keeps no text of a session, and is bounded", () => {
  const box = sandbox();
  const file = join(box.home, "logs", "turnlog.jsonl");
  box.append("work", [user("confidential")]);
  expect(existsSync(file)).toBe(false);
  const { stderr } = box.run(["--session-log", "confidentail", "--log-level", "debug", "--print-logs"]);
  const logged = readFileSync(file, "utf8");
  expect(logged.trimEnd().split("\n").map(JSON.parse)).toMatchObject([
    { level: "debug" },
    { event: "failed", code: "not_found" },
  ]);
  expect([stderr.includes(logged), logged.includes("confident")]).toEqual([true, false]);
  for (let count = 0; count < 350; count++) appendDiagnostic(file, "x".repeat(10_000));
  expect(statSync(file).size + statSync(`${file}.1`).size).toBeLessThan(2.1 * 2 ** 20);
});

test("completions work in bash, zsh and fish, and a session's name is never run", () => {
  const box = sandbox();
  box.ok(["--session", "work $(touch owned)"]);
  box.write("bin/turnlog", `#!/bin/sh\nexec ${turnlog} "$@"\n`);
  box.exec("chmod", ["+x", "bin/turnlog"]);
  const shell = (name, script) =>
    box.exec(name, ["-c", script], { env: { PATH: `${box.path("bin")}:${process.env.PATH}` } });
  needs("bash");
  const bash = (words) =>
    shell(
      "bash",
      `source <(turnlog --completions bash); COMP_WORDS=(turnlog ${words}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _turnlog; printf '%s\\n' "\${COMPREPLY[@]}"`,
    ).stdout;
  expect(bash("--list-s")).toBe("--list-sessions\n");
  expect(bash("--checkpoint re")).toBe("revert\nrestore\nrecover\n");
  expect(bash("--session-log wo")).toBe("work\\ \\$\\(touch\\ owned\\)\n");
  expect(bash("--").split("\n")).toEqual(
    expect.arrayContaining(COMMANDS.flatMap(({ ownFlags }) => ownFlags.map(({ name }) => name))),
  );

  const zsh = shell(
    "zsh",
    'compdef() { :; }; compadd() { print -l -- "$@"; }; source <(turnlog --completions zsh); words=(turnlog --session-log ""); CURRENT=3; _turnlog',
  );
  const fish = shell("fish", "turnlog --completions fish | source; complete -C 'turnlog --session-log wo'");
  for (const [name, result] of Object.entries({ zsh, fish })) {
    needs(name);
    expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("work $(touch owned)") });
  }
  expect(existsSync(box.path("owned"))).toBe(false);
});
