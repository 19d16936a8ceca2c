/** Compares what turnlog makes of an agent's files with what the agent last sent to the model, and its cost. */
import { rmSync } from "node:fs";
import { expect } from "vitest";
import { SUMMARY } from "./drivers/replies.js";
import { scene } from "./scene.js";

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
  return items.filter(Boolean).flatMap(withoutDressing);
}

/** Drops what an agent adds or removes only as it sends a request, and so does not keep. */
function withoutDressing(item) {
  if (typeof item !== "string") return [item];
  const plain = item
    // Cline's wrapper around a prompt.
    .replace(/^<user_input mode="\w+">(.*)<\/user_input>$/s, "$1")
    // Kilo's note on a prompt.
    .replace(/\n+<environment_details>.*<\/environment_details>$/s, "")
    // Kimi Code's notes on a result, and on a compaction.
    .replace(/^Wall time: .*\n(<system>ERROR.*\n)?/, "")
    .replace(/^<system-reminder>\nContext compaction is complete.*\n<\/system-reminder>$/, "");
  // Goose joins a prompt and its context.
  return plain.split(/\n(?=<turn-context>)/).filter(Boolean);
}

/** Each side has its own words around a summary, and Gemini CLI has the model acknowledge it. */
export function afterSummary(items) {
  const at = items.findIndex((item) => item.includes(SUMMARY));
  expect(at).toBeGreaterThanOrEqual(0);
  return items.slice(at + 1).filter((item) => !item.includes("Got it. Thanks for the additional context!"));
}

export function oracle(name) {
  const { box, turn } = scene(name);
  const to = name === "gemini" ? "gemini" : "openai-chat";
  const reported = { input: 0, output: 0, cacheRead: 0 };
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
      const closing = steps.at(-1)?.isLast ? [] : [{}];
      for (const { tokens = 10, cached = 0 } of [...steps, ...closing, ...summaries.map(() => ({}))]) {
        reported.input += tokens - cached;
        reported.cacheRead += cached;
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

export const children = (box, id) => box.json(["--list-sessions", "--children", id]).sessions;
