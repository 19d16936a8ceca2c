/**
 * The pi extension and the opencode plugin. Each only passes events on to `--hook`, in the payload that
 * the other agents send. A throw would stop the agent's tool, and a native module may not load in its
 * runtime, so turnlog stays in a process of its own.
 */

import { type Agent, CONTRACTS } from "../contracts.js";
import { UNDO_COMMAND, UNDO_DESCRIPTION } from "../undo-command.js";
import type { Launch } from "./command.js";

/** The start of a file that turnlog may replace or remove. */
export const MARK = "// Written by turnlog --install-hooks";

function relay({ node, script, variables }: Launch, agent: Agent, timeoutMs: number): string {
  return `${MARK} ${agent}, which overwrites any edits.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

const NODE = ${JSON.stringify(node)};
const ARGS = ${JSON.stringify([script, "--hook", agent, "--reply"])};
const VARIABLES = ${JSON.stringify(variables)};
const WRITERS = ${CONTRACTS[agent].writers};

// It never rejects: the agent goes on whatever becomes of turnlog, which logs its own failures.
// It gives turnlog's reply, which only the undo command has.
function tell(describe) {
  return new Promise((done) => {
    const payload = describe();
    if (payload.tool_name !== undefined && !WRITERS.test(payload.tool_name)) return done();
    const text = JSON.stringify(payload);
    const child = spawn(existsSync(NODE) ? NODE : "node", ARGS, {
      env: { ...process.env, ...VARIABLES },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    const timer = setTimeout(() => child.kill("SIGKILL"), ${timeoutMs});
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    const end = () => (clearTimeout(timer), done(reply));
    child.on("error", end).on("close", end);
    child.stdin.on("error", () => {}).end(text);
  })
    .then((reply) => (reply ? JSON.parse(reply) : undefined))
    .catch(() => {});
}
`;
}

export const piExtension = (launch: Launch, timeoutMs: number): string => `${relay(launch, "pi", timeoutMs)}
export default function turnlog(pi) {
  const send = (name, event, context) =>
    tell(() => ({
      hook_event_name: name,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      prompt: event.prompt,
      tool_name: event.toolName,
      tool_use_id: event.toolCallId,
      tool_input: event.input,
      is_error: event.isError,
    }));
  const message = (reply) => ({
    customType: "${UNDO_COMMAND}",
    content: reply?.hookSpecificOutput.additionalContext ?? "turnlog did not answer. Run: turnlog --doctor",
    display: true,
  });

  for (const name of ${JSON.stringify(Object.keys(CONTRACTS.pi.events).filter((name) => name !== "command"))}) {
    pi.on(name, (event, context) => send(name, event, context).then((reply) => reply && { message: message(reply) }));
  }
  pi.registerCommand("${UNDO_COMMAND}", {
    description: ${JSON.stringify(UNDO_DESCRIPTION)},
    async handler(words, context) {
      pi.sendMessage(message(await send("command", { prompt: "${UNDO_COMMAND} " + words }, context)));
    },
  });
}
`;

export const opencodePlugin = (
  launch: Launch,
  timeoutMs: number,
): string => `${relay(launch, "opencode", timeoutMs)}
export const turnlog = async ({ client, directory }) => {
  const parents = new Map();

  async function rootOf(id) {
    if (!parents.has(id)) {
      // A session that cannot be looked up is taken for a root.
      const lookUp = async () => (await client.session.get({ path: { id } })).data?.parentID;
      parents.set(id, await lookUp().catch(() => undefined));
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id;
  }

  async function send(name, id, fields = () => ({})) {
    const root = await rootOf(id);
    const agent_id = root === id ? undefined : id;
    return tell(() => ({ hook_event_name: name, session_id: root, agent_id, cwd: directory, ...fields() }));
  }

  const sendCall = (name, { sessionID, tool, callID }, args) =>
    send(name, sessionID, () => ({ tool_name: tool, tool_use_id: callID, tool_input: args }));
  const typed = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);

  return {
    async "chat.message"({ sessionID }, { parts }) {
      const prompt = () => typed(parts).map(({ text }) => text).join("\\n");
      const reply = await send("chat.message", sessionID, () => ({ prompt: prompt() }));
      if (reply) typed(parts)[0].text += "\\n\\n" + reply.hookSpecificOutput.additionalContext;
    },
    "tool.execute.before": (call, { args }) => sendCall("tool.execute.before", call, args),
    "tool.execute.after": (call) => sendCall("tool.execute.after", call, call.args),
    async event({ event: { type, properties } }) {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info) parents.set(info.id, info.parentID);
      if (type === "session.idle") await send(type, sessionID);
      if (type === "message.part.updated" && part?.type === "tool" && part.state?.status === "error")
        await sendCall("tool.error", part, part.state.input);
    },
  };
};
`;
