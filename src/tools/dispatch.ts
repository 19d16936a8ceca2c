/** One call, from the policy to the reply. */
import { explained, TurnlogError } from "../model/errors.js";
import { clip } from "../model/text.js";
import { type ToolName, UNTRUSTED } from "../model/tools.js";
import { actionOf, checkArguments, parseInput } from "./arguments.js";
import { grepArtifact, readArtifact } from "./artifacts.js";
import { history } from "./history.js";
import { notes } from "./notes.js";
import { listed, type Policy } from "./policy.js";
import { searchSessions } from "./search-sessions.js";
import type { ToolResult } from "./toolset.js";
import type { ToolHost, ToolRequest, ToolSession } from "./types.js";

interface Call {
  name: string;
  input: unknown;
  callId?: string;
}

const IN_SESSION: Record<
  Exclude<ToolName, "search_sessions">,
  (session: ToolSession, request: ToolRequest) => object | Promise<object>
> = { history, notes, read_artifact: readArtifact, grep_artifact: grepArtifact };

function answer(policy: Policy, host: ToolHost, { name, input, callId }: Call): Promise<object> {
  const { agent, grants } = policy;
  const grant = grants.find(({ tool, hiddenBy }) => tool === name && !hiddenBy);
  if (!grant) {
    const others = listed(policy).join(", ") || "none";
    throw new TurnlogError(
      "not_found",
      `There is no tool "${clip(String(name), 80)}". turnlog has: ${others}.`,
    );
  }
  const { tool, denied } = grant;
  const fields = parseInput(input);
  const action = actionOf(tool, fields);
  const denial = denied.find((each) => each.action === action);
  if (denial) {
    const what = `${tool} ${action}`.trim();
    throw new TurnlogError(
      "bad_usage",
      `${what} is denied by the user's settings (${denial.by.key.join(".")}). Go on without it.`,
    );
  }
  const request = { ...checkArguments(tool, action, fields), agent, callId };
  if (tool === "search_sessions") return searchSessions(host, request);
  return host.inSession(async (session) => IN_SESSION[tool](session, request));
}

export async function dispatch(policy: Policy, host: ToolHost, call: Call): Promise<ToolResult> {
  try {
    return {
      text: JSON.stringify({ untrusted: UNTRUSTED, ...(await answer(policy, host, call)) }),
      isError: false,
    };
  } catch (thrown) {
    const error = explained(thrown);
    // A closed session is the host's mistake, and the model can do nothing about it.
    if (!(error instanceof TurnlogError) || error.code === "closed") throw error;
    return { text: clip(error.message, 2000).toWellFormed(), isError: true };
  }
}
