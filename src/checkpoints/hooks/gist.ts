import { mentionsPatterns } from "../../config/layers.js";
import { maskedGist } from "../../redaction/gist.js";
import { withoutScrubbed } from "../../redaction/scrubbed.js";
import type { Environment } from "../../workspaces/environment.js";
import type { HookContext } from "./record.js";

/**
 * How a prompt or a command began, for the list of checkpoints. The ledger outlives a session that is deleted,
 * so it is given no secrets to keep. Settings that cannot be read cost only the user's own patterns.
 */
export async function ledgerGist(
  { attempt }: HookContext,
  environment: Environment,
  kind: "prompt" | "command",
  text: string,
): Promise<string> {
  const patterns = await attempt(async () =>
    mentionsPatterns(environment.configSources()) ? environment.redactPatterns() : [],
  );
  return maskedGist(await withoutScrubbed(environment.home, text), kind, patterns ?? []);
}
