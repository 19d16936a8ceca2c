/**
 * The pi extension and the opencode plugin. Each only passes events on to `--hook`, in the payload that
 * the other agents send. A throw would stop the agent's tool, and a native module may not load in its
 * runtime, so turnlog stays in a process of its own.
 */
import { type Agent, CONTRACTS } from "../contracts.js";
import type { Launch } from "./command.js";

/** The start of a file that turnlog may replace or remove. */
export const MARK = "// Written by turnlog --install-hooks";

function relay({ node, script, variables }: Launch, agent: Agent, timeoutMs: number): string {
  return `${MARK} ${agent}, which overwrites any edits.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

const NODE = ${JSON.stringify(node)};
const ARGS = ${JSON.stringify([script, "--hook", agent])};
const VARIABLES = ${JSON.stringify(variables)};
const WRITERS = ${CONTRACTS[agent].writers};

// It never rejects: the agent goes on whatever becomes of turnlog, which logs its own failures.
function tell(describe) {
  return new Promise((done) => {
    const payload = describe();
    if (payload.tool_name !== undefined && !WRITERS.test(payload.tool_name)) return done();
    const text = JSON.stringify(payload);
    const child = spawn(existsSync(NODE) ? NODE : "node", ARGS, {
      env: { ...process.env, ...VARIABLES },
      stdio: ["pipe", "ignore", "ignore"],
      windowsHide: true,
    });
    const timer = setTimeout(() => child.kill("SIGKILL"), ${timeoutMs});
    const end = () => done(clearTimeout(timer));
    child.on("error", end).on("close", end);
    child.stdin.on("error", () => {}).end(text);
  }).catch(() => {});
}
`;
}

export const piExtension = (launch: Launch, timeoutMs: number): string => `${relay(launch, "pi", timeoutMs)}
export default function turnlog(pi) {
  for (const name of ${JSON.stringify(Object.keys(CONTRACTS.pi.events))}) {
    pi.on(name, (event, { cwd, sessionManager }) =>
      tell(() => ({
        hook_event_name: name,
        session_id: sessionManager.getSessionId(),
        transcript_path: sessionManager.getSessionFile(),
        cwd,
        prompt: event.prompt,
        tool_name: event.toolName,
        tool_use_id: event.toolCallId,
        tool_input: event.input,
      })),
    );
  }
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
    await tell(() => ({ hook_event_name: name, session_id: root, agent_id, cwd: directory, ...fields() }));
  }

  const sendCall = (name, { sessionID, tool, callID }, args) =>
    send(name, sessionID, () => ({ tool_name: tool, tool_use_id: callID, tool_input: args }));
  const typed = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);

  return {
    "chat.message": ({ sessionID }, { parts }) =>
      send("chat.message", sessionID, () => ({ prompt: typed(parts).map(({ text }) => text).join("\\n") })),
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
