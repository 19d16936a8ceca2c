/**
 * Which tools an agent has. Settings offer some, and each later option or setting can only take away:
 *
 *     offer → contract → tools → agents.NAME.tools → hooks → permission.rules
 *             └──────────── hidden: absent ────────────┘      denied: listed, and refuses
 */

import { type Layer, mergeLayers } from "../../config/layers.js";
import type { Settings } from "../../config/settings.js";
import { TurnlogError } from "../../model/errors.js";
import { checkedOnUse, type OptionsOf, text } from "../../model/options.js";
import {
  DEFAULT_AGENT,
  readsOtherSessions,
  TOOL_ACTIONS,
  TOOL_NAMES,
  type ToolName,
} from "../../model/tools.js";

/** Returns the tool names to keep, or nothing to keep all. Names that were not in `tools` are ignored. */
// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks has no return statement.
export type ToolHook = (request: { agent: string; tools: string[] }) => readonly string[] | void;

export const TOOL_OPTIONS = {
  /** The agent whose notes, `agents.NAME.tools` and rules apply. `default` unless given. */
  agent: text().flag("--agent NAME", "the agent whose notes and settings apply; default unless given"),
  /** The only tools that the host lets this agent have. Names that are not turnlog's tools are ignored. */
  contract: checkedOnUse<readonly string[]>(),
  /** Functions that filter the tool list. Each receives the tools that the previous one kept. */
  hooks: checkedOnUse<ToolHook | readonly ToolHook[]>(),
};
export type ToolOptions = OptionsOf<typeof TOOL_OPTIONS>;

export interface Cause {
  /** The path of a setting, or `contract` or `hooks`. */
  key: string[];
  /** True if the user's own settings impose this although the project's settings are less strict. */
  despiteProject?: boolean;
}

export interface Grant {
  tool: ToolName;
  /** The first setting or option that removed the tool, if any did. */
  hiddenBy?: Cause;
  /** Each denied action, with the rule that denies it. A tool without actions uses the action "". */
  denied: { action: string; by: Cause }[];
}

export interface ToolPolicy {
  agent: string;
  grants: Grant[];
}

export const actionsOf = (tool: ToolName): readonly string[] =>
  TOOL_ACTIONS[tool].length > 0 ? TOOL_ACTIONS[tool] : [""];

export const isRefused = ({ tool, denied }: Grant): boolean => denied.length === actionsOf(tool).length;

export const listedTools = ({ grants }: ToolPolicy): ToolName[] =>
  grants.flatMap(({ tool, hiddenBy }) => (hiddenBy ? [] : [tool]));

/** Returns the tools that are listed and have at least one allowed action. */
export const usable = ({ grants }: ToolPolicy): ToolName[] =>
  grants.flatMap((grant) => (grant.hiddenBy || isRefused(grant) ? [] : [grant.tool]));

const wrong = (message: string) => new TurnlogError("bad_usage", message);
const isNames = (value: unknown) => Array.isArray(value) && value.every((name) => typeof name === "string");

function checked({ agent = DEFAULT_AGENT, contract, hooks = [] }: ToolOptions) {
  if (typeof agent !== "string" || !/^[^\p{C}]{1,128}$/u.test(agent))
    throw wrong("An agent's name must be 1 to 128 printable characters.");
  if (contract !== undefined && !isNames(contract)) throw wrong('"contract" must be a list of tool names.');
  const list = [hooks].flat();
  if (list.some((hook) => typeof hook !== "function"))
    throw wrong('"hooks" must be a function or a list of functions.');
  return { agent, contract, hooks: list };
}

/**
 * Lists a tool's denied actions. The last matching rule wins. `permission.mode` has no effect here, because
 * turnlog never asks the user for permission.
 */
function denials({ permission }: Settings, agent: string, tool: ToolName): Grant["denied"] {
  const fits = (pattern = "*", name: string) => pattern === "*" || pattern === name;
  return actionsOf(tool).flatMap((action) => {
    const index = permission.rules.findLastIndex(
      (rule) => fits(rule.tool, tool) && fits(rule.action, action) && fits(rule.agent, agent),
    );
    const by = { key: ["permission", "rules", String(index)] };
    return permission.rules[index]?.effect === "deny" ? [{ action, by }] : [];
  });
}

export function decidePolicy(settings: Settings, options: ToolOptions): ToolPolicy {
  const { agent, contract, hooks } = checked(options);
  const hidden = new Map<ToolName, Cause>();
  const left = () => TOOL_NAMES.filter((tool) => !hidden.has(tool));
  const narrow = (key: string[], kept: readonly string[] | undefined) => {
    for (const tool of left()) if (kept && !kept.includes(tool)) hidden.set(tool, { key });
  };

  for (const tool of ["history", "notes"] as const)
    if (!settings.continuity[tool]) hidden.set(tool, { key: ["continuity", tool] });
  if (!settings.mcp.searchSessions) hidden.set("search_sessions", { key: ["mcp", "searchSessions"] });
  narrow(["contract"], contract);
  for (const tool of left()) if (settings.tools[tool] === false) hidden.set(tool, { key: ["tools", tool] });
  if (Object.hasOwn(settings.agents, agent))
    narrow(["agents", agent, "tools"], settings.agents[agent]?.tools);
  for (const hook of hooks) {
    const kept = hook({ agent, tools: left() }) ?? undefined;
    if (kept !== undefined && !isNames(kept))
      throw wrong("A hook must return a list of tool names, or nothing. It cannot be async.");
    narrow(["hooks"], kept);
  }
  // `read_session` reads on from a search's hit, so whatever hides or denies the search applies to it too.
  const searchHiddenBy = hidden.get("search_sessions");
  if (searchHiddenBy) hidden.set("read_session", searchHiddenBy);
  const grants = TOOL_NAMES.map((tool) => {
    const hiddenBy = hidden.get(tool);
    const own = denials(settings, agent, tool);
    const denied =
      tool === "read_session" && own.length === 0 ? denials(settings, agent, "search_sessions") : own;
    return { tool, hiddenBy, denied: hiddenBy ? [] : denied };
  });
  return { agent, grants };
}

/**
 * Decides the MCP server's policy. A project's settings may be a stranger's, and could override the user's
 * ban on reading other sessions, so the user's own settings must grant those tools too.
 */
export function decideForServer(layers: Layer[], agent?: string): ToolPolicy {
  const policy = decidePolicy(mergeLayers(layers), { agent });
  const own = decidePolicy(mergeLayers(layers.filter(({ fromProject }) => !fromProject)), { agent });
  const strictness = (grant: Grant) => (grant.hiddenBy ? 2 : grant.denied.length);
  const grants = policy.grants.map((grant, index) => {
    const users = own.grants[index] ?? grant;
    if (!readsOtherSessions(grant.tool) || strictness(users) <= strictness(grant)) return grant;
    const outside = (cause: Cause) => ({ ...cause, despiteProject: true });
    const denied = users.denied.map(({ action, by }) => ({ action, by: outside(by) }));
    return { ...users, hiddenBy: users.hiddenBy && outside(users.hiddenBy), denied };
  });
  return { ...policy, grants };
}
