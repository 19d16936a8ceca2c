// The agent is the oracle: what turnlog makes of its files must be what it last sent to the model, and what that cost.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonl } from "../support/sandbox.js";
import { REAL_AGENTS } from "./agents.js";
import { SUMMARY } from "./drivers/replies.js";
import { isolation, scene } from "./scene.js";

const textOf = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join("\n") : content);

/** A request's prompts, replies, calls and results, in order. Ids and the joining of messages are the agent's affair. */
function conversation({ contents, messages }) {
  const ofPart = ({ text, functionCall: call, functionResponse: result }) =>
    text ?? (call ? [call.name, call.args] : Object.values(result.response).join("\n"));
  const ofMessage = ({ content, tool_calls = [] }) => [
    textOf(content),
    ...tool_calls.map(({ function: call }) => [call.name, JSON.parse(call.arguments)]),
  ];
  const items =
    contents?.flatMap(({ parts }) => parts.map(ofPart)) ??
    messages.filter(({ role }) => !["system", "developer"].includes(role)).flatMap(ofMessage);
  return items.filter(Boolean);
}

/** Each side has its own words around a summary, and Gemini CLI has the model acknowledge it. */
function afterSummary(items) {
  const at = items.findIndex((item) => item.includes(SUMMARY));
  expect(at).toBeGreaterThanOrEqual(0);
  return items.slice(at + 1).filter((item) => !item.includes("Got it. Thanks for the additional context!"));
}

function oracle(name) {
  const { box, turn } = scene(name);
  const to = name === "gemini" ? "gemini" : "openai-chat";
  const reported = { input: 0, output: 0 };
  const sync = () => expect(box.run(["--sync", "--json"])).toMatchObject({ status: 0, stderr: "" });
  const newest = () => box.json(["--list-sessions"]).sessions[0];
  function projected(id, ...flags) {
    const request = box.ok(["--project-session", id, "--to", to, "--open-ended", ...flags], {
      env: { TURNLOG_LID: "0" },
    });
    return conversation(JSON.parse(request));
  }
  return {
    box,
    newest,
    sync,
    projected,
    /** Runs a turn and syncs. Gives the conversation as the agent last sent it, with the answer that it got. */
    turn(prompt, steps, ...flags) {
      const { requests, asides } = turn(prompt, steps, ...flags);
      // No agent records what a title cost. Gemini CLI's summaries are not among the asides, and it records none.
      const summaries = asides.filter((body) => !/title/i.test(JSON.parse(body).messages[0].content));
      for (const { tokens = 10 } of [...steps, {}, ...summaries.map(() => ({}))]) {
        reported.input += tokens;
        reported.output += 5;
      }
      sync();
      return [...conversation(JSON.parse(requests.at(-1))), "All done."];
    },
    /** The figures are the mock's, nothing is unknown, and a store that reads the files at once agrees. */
    expectExact() {
      expect(box.json(["--usage"]).total).toMatchObject(reported);
      expect(box.json(["--doctor"]).unknown).toEqual([]);
      const { id, messages, toolResults } = newest();
      const history = projected(id, "--whole");
      rmSync(box.home, { recursive: true });
      sync();
      expect([newest(), projected(id, "--whole")]).toMatchObject([{ id, messages, toolResults }, history]);
      expect(box.json(["--usage"]).total).toMatchObject(reported);
    },
  };
}

const long = (word) => ({ shell: `seq -f '${word} %g' 300` });
const children = (box, id) => box.json(["--list-sessions", "--children", id]).sessions;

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
