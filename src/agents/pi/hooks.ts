import { fileURLToPath } from "node:url";
import { asString, type JsonObject } from "../../model/json.js";
import { RECALL_TAG } from "../../model/tools.js";
import { type HookContract, UNDO_COMMAND, UNDO_DESCRIPTION } from "../hook-contract.js";
import { piFolder } from "./places.js";

/**
 * Returns the source of the extension that sends pi's events to turnlog. It sends them with `tell`, a
 * function that runs `turnlog --hook`, which the installer defines above this source.
 */
const extension = (events: string[]): string => `export default function turnlog(pi) {
  // Once pi has replaced a session, its context and \`pi\` itself throw when used. \`tell\` guards the one, and \`say\` the other.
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
      tool_output: RECALL && event.toolName === "bash" ? event.content?.map(({ text }) => text).join("\\n") : undefined,
    }));
  const message = (reply) => ({
    customType: "${UNDO_COMMAND}",
    content: reply?.hookSpecificOutput.additionalContext ?? "turnlog did not answer. Run: turnlog --doctor",
    display: true,
  });
  const say = (content) => unlessStale(() => pi.sendMessage(content));
  function unlessStale(act) {
    try {
      act();
    } catch (error) {
      if (!/stale/.test(error?.message)) throw error;
    }
  }

  // Recall is added once to a result or as a message, and pi stores it, so later requests begin the same.
  function answer(name, event, context, reply) {
    const text = reply.hookSpecificOutput.additionalContext;
    if (!text.startsWith("<${RECALL_TAG}>")) return { message: message(reply) };
    unlessStale(() => context.ui?.notify?.(reply.systemMessage, "info"));
    if (name === "tool_result") return { content: [...event.content, { type: "text", text }] };
    return { message: { customType: "turnlog-recall", content: text, display: false } };
  }

  for (const name of ${JSON.stringify(events.filter((name) => name !== "command" && name !== "session_compact"))}) {
    pi.on(name, (event, context) => send(name, event, context).then((reply) => reply && answer(name, event, context, reply)));
  }
  pi.on("session_compact", async (event, context) => {
    const reply = await send("session_compact", event, context);
    if (reply) say({ ...message(reply), customType: "turnlog-recall", display: false });
  });
  pi.registerCommand("${UNDO_COMMAND}", {
    description: ${JSON.stringify(UNDO_DESCRIPTION)},
    async handler(words, context) {
      say(message(await send("command", { prompt: "${UNDO_COMMAND} " + words }, context)));
    },
  });
}
`;

/**
 * Returns both paths that a tool may write. pi 1.11 takes the path as given, while earlier versions drop a
 * leading `@` and turn Unicode spaces into plain ones.
 */
function piPath(input: JsonObject, userHome: string) {
  const given = asString(input.path) ?? "";
  const tidied = given.replace(/^@/, "").replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ");
  return Array.from(new Set([given, tidied]), (path) =>
    path.startsWith("file:///") ? fileURLToPath(path) : path.replace(/^~(?=\/)/, () => userHome),
  );
}

const events = {
  before_agent_start: "prompt",
  command: "command",
  tool_call: "before",
  tool_result: "after",
  agent_end: "turn-end",
  session_compact: "compacted",
  session_shutdown: "session-end",
} as const;

export const hooks: HookContract = {
  folder: piFolder,
  events,
  writers: /^(?!(read|grep|find|ls|question|questionnaire|ask_user)$)/,
  shells: ["bash"],
  files: { write: piPath, edit: piPath },
  // If the file is missing, `edit` tries other spellings of its accents, apostrophes and spaces.
  respelling: ["edit"],
  failed: (payload) => payload.is_error === true,
  recall: { output: ({ tool_output }) => [tool_output] },
  install: {
    file: "extensions/turnlog.js",
    source: extension(Object.keys(events)),
    afterChange: "Type /reload in any pi that is running.",
  },
};
