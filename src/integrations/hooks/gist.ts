import { redactPatterns } from "../../config/layers.js";
import { places } from "../../config/places.js";
import type { Env } from "../../config/settings.js";
import { maskedGist } from "../../redaction/gist.js";
import { configSources } from "../../workspaces/config-sources.js";
import { workspaceRoot } from "../../workspaces/root.js";
import type { Caller } from "./payload.js";
import type { Recorder } from "./record.js";

/**
 * How a prompt or a command began, for the list of checkpoints. The ledger outlives a session that is deleted,
 * so it is given no secrets to keep. Settings that cannot be read cost only the user's own patterns.
 */
export async function ledgerGist(
  { home, userHome, attempt }: Recorder,
  { project }: Caller,
  env: Env,
  kind: "prompt" | "command",
  text: string,
): Promise<string> {
  const sources = configSources(
    places(env, process.platform),
    workspaceRoot(project, userHome),
    env,
    project,
  );
  const patterns = await attempt(() => redactPatterns(sources, home.warn));
  return maskedGist(text, kind, patterns ?? []);
}
