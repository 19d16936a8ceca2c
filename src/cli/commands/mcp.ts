import { serve } from "../../integrations/mcp/server.js";
import { type Run, sessionOption } from "../invocation.js";

declare const TURNLOG_VERSION: string;

export const run: Run = async (invocation) => {
  const { options, out, stdin, store } = invocation;
  if (stdin().isTTY)
    out.note(
      "This is a server for an agent to start, as in: codex mcp add turnlog -- turnlog --mcp. Ctrl-D ends it.",
    );
  await serve(await store(), {
    version: TURNLOG_VERSION,
    session: await sessionOption(invocation),
    agent: options.agent,
  });
};
