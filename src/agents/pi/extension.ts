/** The extension that passes pi's events on. `tell` comes from the relay that is installed above it. */
import { UNDO_COMMAND, UNDO_DESCRIPTION } from "../undo-command.js";
export const extension = (events: string[]): string => `export default function turnlog(pi) {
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
    }));
  const message = (reply) => ({
    customType: "${UNDO_COMMAND}",
    content: reply?.hookSpecificOutput.additionalContext ?? "turnlog did not answer. Run: turnlog --doctor",
    display: true,
  });
  function say(content) {
    try {
      pi.sendMessage(content);
    } catch (error) {
      if (!/stale/.test(error?.message)) throw error;
    }
  }

  for (const name of ${JSON.stringify(events.filter((name) => name !== "command" && name !== "session_compact"))}) {
    pi.on(name, (event, context) => send(name, event, context).then((reply) => reply && { message: message(reply) }));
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
