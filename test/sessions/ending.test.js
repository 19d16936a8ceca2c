import { describe, expect, test } from "vitest";
import { noteEnding } from "../../src/model/ending.ts";
import { importLines } from "../support/importing.js";
import { sandbox } from "../support/sandbox.js";
import { claudeCode, codex, pi } from "../support/transcripts.js";

const synthetic = (text, fields) => (agent) =>
  agent.add("assistant", {
    message: { id: "own", role: "assistant", model: "<synthetic>", content: [{ type: "text", text }] },
    ...fields,
  });
const rateLimit = synthetic("You've hit your limit · resets 4pm", { error: "rate_limit" });
const serverError = synthetic("API Error: 500 request req_4291 failed", { isApiErrorMessage: true });
const answer = (agent) => agent.say("Done.");
const event = (payload) => (agent) => agent.add("event_msg", payload);
const piReply = (fields) => (agent) =>
  agent.add("message", {
    message: { role: "assistant", content: [{ type: "text", text: "I will" }], ...fields },
  });

describe("how an imported session ended", () => {
  test.each([
    ["an answer", claudeCode, [answer], "answered"],
    [
      "an answer about rate limits",
      claudeCode,
      [(agent) => agent.say("It was a rate limit: 429.")],
      "answered",
    ],
    ["no reply", claudeCode, [], "interrupted"],
    ["a tool's result", claudeCode, [(agent) => agent.tool("Bash", {}, "429")], "interrupted"],
    ["Escape", claudeCode, [answer, (agent) => agent.prompt("[Request interrupted by user]")], "interrupted"],
    [
      "/exit",
      claudeCode,
      [answer, (agent) => agent.prompt("<command-name>/exit</command-name>")],
      "answered",
    ],
    ["filler", claudeCode, [answer, synthetic("No response requested.")], "answered"],
    ["a rate limit", claudeCode, [rateLimit], "limit"],
    ["an older rate limit", claudeCode, [synthetic("Claude AI usage limit reached|1760000000")], "limit"],
    [
      "a rate limit that passed",
      claudeCode,
      [rateLimit, (agent) => agent.prompt("go on"), answer],
      "answered",
    ],
    ["a server's error", claudeCode, [serverError], "failed"],
    ["Codex's answer", codex, [answer, event({ type: "task_complete" })], "answered"],
    ["Codex's abort", codex, [answer, event({ type: "turn_aborted" })], "interrupted"],
    [
      "Codex's limit",
      codex,
      [answer, event({ type: "task_complete", error: { message: "You've hit your usage limit." } })],
      "limit",
    ],
    [
      "Codex's error",
      codex,
      [event({ type: "error", message: "stream closed" }), event({ type: "task_complete" })],
      "failed",
    ],
    ["pi's abort", pi, [piReply({ stopReason: "aborted" })], "interrupted"],
    ["pi's limit", pi, [piReply({ stopReason: "error", errorMessage: "429 slow down" })], "limit"],
    ["pi's error", pi, [piReply({ stopReason: "error", errorMessage: "400 bad request" })], "failed"],
  ])("after %s", async (_, write, steps, ended) => {
    const agent = write();
    agent.prompt("Mend the parser");
    for (const step of steps) step(agent);
    expect((await importLines(agent.lines)).summary).toMatchObject({ status: "idle", ended });
  });

  const entry = (kind, native) => ({ type: "foreign", kind, native });
  const reply = (native, content = []) => ({ type: "message", role: "assistant", content, native });
  const apiError = (data) => reply({ info: { error: { name: "APIError", data } } });
  test.each([
    ["gemini", entry("info", { content: "Request cancelled." }), "interrupted"],
    ["gemini", entry("error", { content: "[API Error: RESOURCE_EXHAUSTED]" }), "limit"],
    ["copilot-cli", entry("session.error", { data: { errorType: "quota" } }), "limit"],
    ["cursor", entry("turn_ended", { status: "error", error: "no network" }), "failed"],
    ["vscode-chat", entry("response", { result: { errorDetails: { isRateLimited: true } } }), "limit"],
    ["swe-agent", entry("run", { info: { exit_status: "submitted" } }), "answered"],
    ["swe-agent", entry("run", { info: { exit_status: "exit_cost" } }), "limit"],
    ["opencode", reply({ info: { error: { name: "MessageAbortedError" } } }), "interrupted"],
    ["opencode", apiError({ statusCode: 429 }), "limit"],
    ["opencode", apiError({ statusCode: 500, responseHeaders: { "x-ratelimit-limit": "9" } }), "failed"],
    ["roo", reply({}, [{ type: "tool_call", name: "attempt_completion" }]), "answered"],
  ])("%s's own markers are read (%#)", (source, record, ended) => {
    const state = {};
    noteEnding(state, { seq: 2, type: "message", role: "user", content: [] }, source);
    noteEnding(state, { seq: 3, ...record }, source);
    expect(state.ended).toBe(ended);
  });

  test("a list shows it in place of idle", async () => {
    const agent = claudeCode();
    agent.prompt("Mend the parser");
    rateLimit(agent);
    const { box } = await importLines(agent.lines);
    expect(box.ok(["--list-sessions", "--all-projects"])).toMatch(/STATUS.*\n.*Mend the parser +limit /);
  });
});

test("an application's session is running while it is open, and then ends as it was closed", async () => {
  const store = await sandbox().open();
  const session = await store.session("work");
  await session.append([{ role: "user", content: "Mend the parser" }]);
  expect((await store.inspect("work")).ended).toBe("running");
  await session.close({ status: "failed" });
  expect((await store.inspect("work")).ended).toBe("failed");
});

describe("a title", () => {
  const CHORE = "Commit and push all changes";
  const says = (text) => (agent) => agent.prompt(text);
  const titled = (type, fields) => (agent) => agent.lines.push({ type, ...fields });
  const generated = titled("ai-title", { aiTitle: "Ship the date parser" });
  const plan = says("Implement the following plan:\n\n# Plan: Cache the index\n\nFirst…");
  test.each([
    [[says("Mend the parser"), generated], "Mend the parser"],
    [[says(CHORE)], CHORE],
    [[says(CHORE), generated], "Ship the date parser"],
    [[says(CHORE), says("yes please do"), says("why?"), says("Now mend the lexer")], "Now mend the lexer"],
    [[plan, says("commit this")], "Cache the index"],
    [[plan, says("fix the lint error in cmd")], "Cache the index"],
    [[says("Implement the following plan: Fix: the cache"), says("mend the lint")], "Fix: the cache"],
    [[says("Mend the parser"), plan], "Mend the parser"],
    [[says("修复解析器"), says("Now mend the lexer")], "修复解析器"],
    [[says("hi"), generated, titled("custom-title", { customTitle: "commit" })], "commit"],
  ])("tells sessions apart, unless a person set it (%#)", async (steps, title) => {
    const agent = claudeCode();
    for (const step of steps) step(agent);
    expect((await importLines(agent.lines)).summary.title).toBe(title);
  });
});
