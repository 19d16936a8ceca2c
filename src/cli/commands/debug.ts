import { existsSync } from "node:fs";
import { type Layer, mergeLayers, type Origin, origins, sourceOf } from "../../config/layers.js";
import type { PermissionRule } from "../../config/settings.js";
import { promptFor } from "../../context/tools/descriptions.js";
import {
  actionsOf,
  type Cause,
  decideForServer,
  isRefused,
  listedTools,
  TOOL_OPTIONS,
  usable,
} from "../../context/tools/policy.js";
import { describePaths } from "../../workspaces/own-paths.js";
import { defineCommand } from "../command.js";
import { type Column, printTable, TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

export const paths = defineCommand({
  about: "show where the store and each config file are",
  async run({ env, out }) {
    const { places, sources } = describePaths(env);
    const { user, project, overlay } = sources;
    const config = Object.entries({ user, project, overlay }).flatMap(([layer, paths]) =>
      paths.map((path) => ({ layer, path, exists: existsSync(path) })),
    );
    if (out.json) return out.value({ ...places, config });
    await printTable<{ what: string; path: string; exists: boolean }>(
      out,
      [
        { title: "WHAT", value: ({ what }) => what },
        { title: "EXISTS", value: ({ exists }) => (exists ? "yes" : "no") },
        { title: "PATH", value: ({ path }) => path, style: ({ exists }) => (exists ? undefined : "dim") },
      ],
      [
        ...Object.entries(places).map(([what, path]) => ({ what, path, exists: existsSync(path) })),
        ...config.map(({ layer, ...file }) => ({ what: `${layer} config`, ...file })),
      ],
    );
  },
});

export const config = defineCommand({
  about: "show each setting, and the layer that set it",
  badSettings: () => "fail",
  async run({ out, store }) {
    const layers = await (await store()).surroundings.layers();
    const values = origins(layers);
    if (out.json)
      return out.value({ config: mergeLayers(layers), values, layers: layers.map(({ source }) => source) });
    await printTable<Origin>(
      out,
      [
        { title: "KEY", value: ({ key }) => key },
        {
          title: "VALUE",
          value: ({ value }) => (value === null ? "-" : JSON.stringify(value)),
          max: TITLE_WIDTH,
        },
        {
          title: "SET BY",
          value: ({ source }) => source,
          style: ({ source }) => (source === "default" ? "dim" : "cyan"),
        },
      ],
      values,
    );
  },
});

interface Verdict {
  tool: string;
  action?: string | null;
  state: string;
  /** The key of the setting that decided `state`. */
  by: string | null;
  /** Where that setting came from, such as a config file. */
  source: string | null;
}

function decidedBy(layers: Layer[], cause: Cause | undefined): Pick<Verdict, "by" | "source"> {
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

export const agent = defineCommand({
  operand: "NAME",
  about: "show the tools that an agent has, and what removed the others",
  badSettings: () => "fail",
  async run({ operand, out, store }) {
    const layers = await (await store()).surroundings.layers();
    const policy = decideForServer(layers, operand);
    const verdicts = policy.grants.map((grant): Verdict => {
      const { tool, hiddenBy, denied } = grant;
      const refusal = isRefused(grant) ? "denied" : denied.length > 0 ? "partly denied" : "allowed";
      return { tool, state: hiddenBy ? "hidden" : refusal, ...decidedBy(layers, hiddenBy ?? denied[0]?.by) };
    });
    const prompt = promptFor(usable(policy));
    if (out.json) return out.value({ agent: policy.agent, tools: listedTools(policy), verdicts, prompt });
    await printTable(out, VERDICT, verdicts);
    if (prompt) out.line(`\n${prompt}`);
    out.note("A program that uses the library may narrow these further, by its contract and its hooks.");
  },
});

export const permissions = defineCommand({
  about: "show the rules, and what they make of each action",
  options: TOOL_OPTIONS,
  badSettings: () => "fail",
  async run({ options, out, store }) {
    const layers = await (await store()).surroundings.layers();
    const { agent, grants } = decideForServer(layers, options.agent);
    const { mode, rules } = mergeLayers(layers).permission;
    const verdicts = grants.flatMap(({ tool, hiddenBy, denied }) =>
      actionsOf(tool).map((action): Verdict => {
        const cause = hiddenBy ?? denied.find((each) => each.action === action)?.by;
        const state = hiddenBy ? "hidden" : cause ? "denied" : "allowed";
        return { tool, action: action || null, state, ...decidedBy(layers, cause) };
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
  },
});
