import { TOOL_OPTIONS } from "../../context/tools/policy.js";
import { SESSION } from "../../model/options.js";
import { defineCommand } from "../command.js";

declare const TURNLOG_VERSION: string;

export const mcp = defineCommand({
  about: "serve the history, notes and artifact tools to an agent, over stdio",
  options: {
    session: SESSION.about("serve this session, whatever the agent or its hooks say"),
    agent: TOOL_OPTIONS.agent,
  },
  isUnattended: () => true,
  async run(invocation) {
    const { options, out, stdin, store } = invocation;
    if (stdin().isTTY)
      out.note(
        "This is a server for an agent to start, as in: codex mcp add turnlog -- turnlog --mcp. Ctrl-D ends it.",
      );
    const { serveMcp: serve } = await import("../../integrations/mcp/server.js");
    await serve(await store(), { ...options, version: TURNLOG_VERSION });
  },
});
