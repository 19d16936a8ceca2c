/** `--debug agent` and `--debug permissions`: the policy as the server would apply it here. */
import { type Layer, mergeLayers } from "../../config/layers.js";
import { sourceOf } from "../../config/origins.js";
import type { PermissionRule } from "../../config/settings.js";
import { promptFor } from "../../tools/descriptions.js";
import { actionsOf, type Cause, decideForServer, isRefused, listed, usable } from "../../tools/policy.js";
import type { Invocation, Run } from "../invocation.js";
import { safeLine } from "../safe-text.js";
import { type Column, printTable } from "../table.js";

interface Verdict {
  tool: string;
  action?: string | null;
  state: string;
  /** The setting that decided it, and the layer that set that. */
  by: string | null;
  source: string | null;
}

function blame(layers: Layer[], cause: Cause | undefined): Pick<Verdict, "by" | "source"> {
  if (!cause) return { by: null, source: null };
  const counted = layers.filter(({ fromProject }) => !(fromProject && cause.despiteProject));
  return { by: cause.key.join("."), source: sourceOf(counted, cause.key) };
}

const VERDICT: Column<Verdict>[] = [
  { title: "TOOL", value: ({ tool, action }) => `${tool} ${action ?? ""}`.trim() },
  {
    title: "STATE",
    value: ({ state }) => state,
    style: ({ state }) => (state === "allowed" ? "green" : "yellow"),
  },
  { title: "BY", value: ({ by }) => by ?? "" },
  { title: "SET BY", value: ({ source }) => source ?? "" },
];

async function showAgent({ operand, out }: Invocation, layers: Layer[]): Promise<void> {
  const policy = decideForServer(layers, operand);
  const verdicts = policy.grants.map((grant): Verdict => {
    const { tool, hiddenBy, denied } = grant;
    const refusal = isRefused(grant) ? "denied" : denied.length > 0 ? "partly denied" : "allowed";
    return { tool, state: hiddenBy ? "hidden" : refusal, ...blame(layers, hiddenBy ?? denied[0]?.by) };
  });
  const prompt = promptFor(usable(policy));
  if (out.json) return out.value({ agent: policy.agent, tools: listed(policy), verdicts, prompt });
  await printTable(out, VERDICT, verdicts);
  if (prompt) out.line(`\n${prompt}`);
  out.note("A program that uses the library may narrow these further, by its contract and its hooks.");
}

async function showPermissions({ options, out }: Invocation, layers: Layer[]): Promise<void> {
  const { agent, grants } = decideForServer(layers, options.agent);
  const { mode, rules } = mergeLayers(layers).permission;
  const verdicts = grants.flatMap(({ tool, hiddenBy, denied }) =>
    actionsOf(tool).map((action): Verdict => {
      const cause = hiddenBy ?? denied.find((each) => each.action === action)?.by;
      const state = hiddenBy ? "hidden" : cause ? "denied" : "allowed";
      return { tool, action: action || null, state, ...blame(layers, cause) };
    }),
  );
  if (out.json) return out.value({ agent, mode, rules, verdicts });
  out.line(safeLine(`For the agent "${agent}", in the mode "${mode}":`));
  await printTable(out, VERDICT, verdicts);
  if (rules.length === 0) return;
  out.line();
  await printTable<PermissionRule>(
    out,
    [
      { title: "RULE", value: (rule) => String(rules.indexOf(rule)) },
      ...(["effect", "tool", "action", "agent"] as const).map((field) => ({
        title: field.toUpperCase(),
        value: (rule: PermissionRule) => rule[field] ?? "*",
      })),
    ],
    rules,
  );
}

export const run: Run = async (invocation) => {
  const show = invocation.command.verb === "agent" ? showAgent : showPermissions;
  await show(invocation, await (await invocation.store()).surroundings.layers());
};
