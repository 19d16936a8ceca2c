// Claude Code is given only the hook events that its version knows.
import { chmodSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { jsonl, sandbox } from "../../support/sandbox.js";

const SETTINGS = "../home/.claude/settings.json";
const LATER = ["PostToolUseFailure", "StopFailure", "PermissionDenied", "PreSkillShellCommand", "Interrupt"];

/** Returns options that make `script` the only `claude` on the PATH. */
function withClaude(box, script) {
  const path = box.write("../bin/claude", `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
  return { env: { PATH: dirname(path) } };
}
const withVersion = (box, version) => withClaude(box, `echo '${version} (Claude Code)'`);

function installed(box, options) {
  const [{ todo }] = box.json(["--install-hooks", "claude-code"], options).agents;
  const { hooks } = JSON.parse(box.read(SETTINGS));
  expect(hooks).toHaveProperty("PreToolUse");
  return { later: LATER.filter((event) => event in hooks), todo: todo.join() };
}

test.each([
  ["2.0.55", 0],
  ["2.0.56", 1],
  ["2.1.9", 1],
  ["2.1.100", 3],
  ["2.1.332", 4],
  ["2.1.335", 5],
  ["10.0.0", 5],
])("version %s gets %i of the later events", (version, count) => {
  const box = sandbox();
  const { later, todo } = installed(box, withVersion(box, version));
  expect(later).toEqual(LATER.slice(0, count));
  expect(todo.includes(`Version ${version} does not know`)).toBe(count < LATER.length);
});

test("without a program that answers, the latest session tells the version", () => {
  const box = sandbox();
  const options = withClaude(box, "exit 1");
  expect(installed(box, options)).toEqual({
    later: LATER.slice(0, 1),
    todo: expect.stringContaining("version is unknown"),
  });
  const session = (name, version) =>
    box.write(`../home/.claude/projects/p/${name}.jsonl`, jsonl([{ version: "2.0.0" }, { version }, {}]));
  utimesSync(session("earlier", "2.1.358"), 1000, 1000);
  session("latest", "2.1.90");
  expect(installed(box, options).later).toEqual(LATER.slice(0, 3));
});

test("the latest session is found by the times in it, since a copy gives its file a new time", () => {
  const box = sandbox();
  const session = (version, timestamp) =>
    box.write(`../home/.claude/projects/p/${version}.jsonl`, jsonl([{ version, timestamp }]));
  utimesSync(session("2.1.358", "2020-06-01T00:00:00Z"), new Date("2021-01-01"), new Date("2021-01-01"));
  session("2.0.55", "2020-01-01T00:00:00Z");
  expect(installed(box, withClaude(box, "exit 1")).later).toEqual(LATER);
});

test("the doctor notices an upgrade and a downgrade, and installing again mends both", () => {
  const box = sandbox();
  const findings = (options) =>
    box.run(["--doctor"], options).stdout.includes("turnlog --install-hooks claude-code");
  installed(box, withVersion(box, "2.1.100"));
  for (const [version, count] of [
    ["2.1.358", 5],
    ["2.1.80", 2],
  ]) {
    const options = withVersion(box, version);
    expect(findings(options)).toBe(true);
    expect(installed(box, options).later).toEqual(LATER.slice(0, count));
    expect(findings(options)).toBe(false);
  }
});
