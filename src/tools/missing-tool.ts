/** An envelope tells the model to call `read_artifact`. If it has no such tool, the rest of that output is out of its reach. */
import type { Warning } from "../model/errors.js";
import { partsOf } from "../projection/entry.js";
import type { Window } from "../projection/window/window.js";

export function missingToolWarning({ entries, step }: Window): Warning | undefined {
  const hasEnvelope = entries.some((entry) => partsOf(entry, "tool_result").some(({ artifact }) => artifact));
  if (!hasEnvelope || JSON.stringify(step.setup.tools ?? []).includes('read_artifact"')) return undefined;
  return {
    code: "config",
    message:
      "Long tool output goes to the model as an excerpt that points to read_artifact, which it has not been given. " +
      "Give it session.tools() or an adapter's recall(), or send output whole with settings: { artifacts: { chars: 0 } }.",
  };
}
