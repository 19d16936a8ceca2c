import type { Finding } from "../../../operations/doctor.js";
import { agentOf, describeFailure, recentHookFailures } from "../../../storage/failures.js";
import { ownPaths } from "../../../workspaces/own-paths.js";
import { type HookOptions, installHooks, uninstallHooks } from "./install.js";

/** Reports outdated or broken hooks, and recent hook failures. An agent without hooks is not reported. */
export async function checkHooks(options: Pick<HookOptions, "home" | "env"> = {}): Promise<Finding[]> {
  const { agents, failed } = await uninstallHooks({ ...options, dryRun: true });
  const findings = failed.map(({ message }): Finding => ({ about: "hooks", message, fix: null }));
  for (const { agent, path } of agents.filter(({ change }) => change !== "unchanged")) {
    const wanted = await installHooks({ ...options, agent, dryRun: true });
    const [{ change, command } = {}] = wanted.agents;
    if (change === "unchanged" && (command?.change ?? change) === "unchanged") continue;
    const message = `The hooks in ${path} are from an older turnlog or incomplete, are for another version of the agent, or run another Node, turnlog or store than this one.`;
    findings.push({ about: "hooks", message, fix: `turnlog --install-hooks ${agent}` });
  }
  const paths = ownPaths(options.env ?? process.env, options.home);
  for (const failure of recentHookFailures(paths)) {
    const message = `${describeFailure(failure)} See ${paths.diagnostics}. Once the cause is gone, installing again clears this.`;
    findings.push({ about: "hooks", message, fix: `turnlog --install-hooks ${agentOf(failure)}` });
  }
  return findings;
}
