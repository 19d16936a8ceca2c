// The agent is the oracle: what turnlog makes of its files must be what it last sent to the model, and what that cost.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonl } from "../support/sandbox.js";
import { REAL_AGENTS } from "./agents.js";
import { SUMMARY } from "./drivers/replies.js";
import { afterSummary, children, oracle } from "./oracle.js";
import { isolation } from "./scene.js";

const long = (word) => ({ shell: `seq -f '${word} %g' 300` });

test("gemini: a subagent, a resume and a compression", () => {
  const { box, turn, projected, newest, expectExact } = oracle("gemini");
  const resume = REAL_AGENTS.gemini.resume;
  const delegated = turn("first", [
    { tool: "invoke_agent", input: { agent_name: "generalist", prompt: "look around" } },
    { tool: "complete_task", input: { result: { response: "nothing here" } } },
    long("ant"),
  ]);
  const { id } = newest();
  expect(projected(id, "--whole")).toEqual(delegated);
  expect(children(box, id)).toHaveLength(1);

  const compressed = turn("second", [{ shell: "echo bee", tokens: 900_000 }], ...resume);
  expect(afterSummary(projected(id))).toEqual(afterSummary(compressed));
  const last = turn("third", [], ...resume);
  expect(afterSummary(projected(id))).toEqual(afterSummary(last));
  expect(projected(id, "--whole")).toEqual([...delegated, ...last.slice(last.indexOf("second"))]);
  expectExact();
});

test("gemini: resuming a session of an older version doubles nothing", () => {
  const { box, turn, projected, newest, sync } = oracle("gemini");
  turn("first", [{ shell: "echo ant" }, { shell: "echo bee" }]);
  const { id, sourcePath } = newest();
  const lines = box.read(sourcePath).trim().split("\n").map(JSON.parse);
  box.write(sourcePath, jsonl(lines.filter(({ content }) => !content?.[0]?.functionResponse)));
  rmSync(box.home, { recursive: true });
  sync();
  const sent = turn("second", [], ...REAL_AGENTS.gemini.resume);
  expect(box.read(sourcePath)).toContain('_response"');
  expect([projected(id, "--whole"), newest().toolResults]).toEqual([sent, 2]);
});

/** With no terminal, only an extension can go back in pi's tree. */
const GO_BACK = `export default (pi) => pi.registerCommand("back", {
  handler: (_, context) =>
    context.navigateTree(context.sessionManager.getBranch().findLast((entry) => entry.message?.role === "user").id),
});`;

test("pi: an edited prompt, a fork, a compaction and a resume", () => {
  const { box, turn, projected, newest, expectExact } = oracle("pi");
  box.write(join(box.userHome, ".pi/agent/extensions/back.js"), GO_BACK);
  box.write(join(box.userHome, ".pi/agent/settings.json"), '{"compaction":{"keepRecentTokens":300}}');
  turn("first", [long("ant")]);
  turn("withdrawn", [], "--continue");
  const origin = newest();
  const edited = turn("/back", [{ shell: "echo bee; exit 3" }], "--continue", "second");
  expect(edited).not.toContain("withdrawn");
  expect(projected(origin.id, "--whole")).toEqual(edited);

  const forked = turn(
    "third",
    [long("cat"), { shell: "echo dog", tokens: 125_000 }],
    "--fork",
    origin.sourceId,
  );
  const last = turn("fourth", [], "--continue");
  const { id, forkedFrom } = newest();
  expect([forkedFrom.id, forked.at(-1)]).toEqual([origin.id, "All done."]);
  expect(afterSummary(projected(id))).toEqual(afterSummary(last));
  expectExact();
});

const DELEGATE = {
  "opencode 1": {
    tool: "task",
    input: { subagent_type: "general", description: "look", prompt: "look around" },
  },
  "opencode 2": { tool: "subagent", input: { agent: "general", description: "look", prompt: "look around" } },
};
DELEGATE.kilo = DELEGATE["opencode 1"];

test.each(Object.keys(DELEGATE))("%s: a subagent, a fork, a compaction and a resume", (name) => {
  const { box, turn, projected, newest, expectExact } = oracle(name);
  const delegated = turn("first", [DELEGATE[name], { say: "nothing here" }, long("ant")]);
  const origin = newest();
  expect(projected(origin.id, "--whole")).toEqual(delegated);
  expect(children(box, origin.id)).toHaveLength(1);

  const forked = turn("second", [{ shell: "echo bee" }], "--continue", "--fork");
  const { id } = newest();
  expect([projected(id, "--whole"), projected(origin.id, "--whole")]).toEqual([forked, delegated]);

  // Version 2 asks for its summary within the conversation, and quotes the turn that it keeps inside the summary.
  const isQuoting = name === "opencode 2";
  const summary = isQuoting ? [{ say: `## Objective\n${SUMMARY}` }] : [];
  turn("third", [{ shell: "echo cat", tokens: 199_000 }, ...summary], "--continue");
  const last = turn("fourth", [], "--continue");
  const quoted = isQuoting ? ["third", ["shell", { command: "echo cat" }], "cat\n"] : [];
  if (isQuoting) expect(last[0]).toMatch(/<recent-context>\s*\[User\]: third\s.*echo cat/s);
  expect(afterSummary(projected(id))).toEqual([...quoted, ...afterSummary(last)]);
  expectExact();
});

test("opencode 2: a reverted turn is no longer history", () => {
  const { box, turn, projected, newest } = oracle("opencode 2");
  turn("first", []);
  turn("withdrawn", [], "--continue");
  const { id, sourceId } = newest();
  const messageID = box.json(["--session-events", id, "--raw"]).events.findLast(({ role }) => role === "user")
    .src.key;
  const { command, env } = REAL_AGENTS["opencode 2"];
  const [program, ...args] = [...isolation, command("", [])[0], "api", "--standalone", "POST"];
  const request = [
    `/api/session/${sourceId}/revert/stage`,
    "--data",
    JSON.stringify({ messageID, files: false }),
  ];
  expect(box.exec(program, [...args, ...request], { env: { ...env(), PWD: box.cwd } })).toMatchObject({
    status: 0,
  });
  const sent = turn("second", [], "--continue");
  expect([sent, projected(id, "--whole")]).toEqual([["first", "All done.", "second", "All done."], sent]);
  expect(newest().usage.input).toBe(30);
});
