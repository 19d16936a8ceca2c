/** Putting turnlog's hooks into agents' settings, and taking them out. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { HookContract } from "../../../agents/hook-contract.js";
import { HOOKED_AGENTS, type HookedAgent, loadHooks } from "../../../agents/registry.js";
import { ownPaths } from "../../../api/paths.js";
import { places } from "../../../config/places.js";
import type { Env } from "../../../config/settings.js";
import { type ErrorCode, expectedError, explaining, TurnlogError } from "../../../model/errors.js";
import { forgetFailure, reserveFailure } from "../../../storage/failures.js";
import { changeOf, type FileChange, openAgentFile } from "./agent-file.js";
import { type Launch, storeVariables } from "./command.js";
import { type CommandChange, setCommandFile } from "./command-files.js";
import { hookFileOf } from "./hook-files.js";
import { rehearse } from "./rehearsal.js";
import { isTransient, keepRuntime, keptRoot, packageRoot, scriptIn } from "./runtime.js";

export interface HookOptions {
  /** By default, every agent whose settings folder exists. */
  agent?: HookedAgent;
  /** Say what would change, and change nothing. */
  dryRun?: boolean;
  /** The store that the hooks write to. By default `TURNLOG_HOME`, else the platform's data folder. */
  home?: string;
  /** Where the agents' folders are looked up, in place of `process.env`. */
  env?: Env;
}

export interface HookChanges {
  dryRun: boolean;
  agents: {
    agent: HookedAgent;
    path: string;
    change: FileChange;
    /** For a dry run, the change as a unified diff. */
    patch: string | null;
    /** What is left for the user to do. */
    todo: string[];
    /** The file that adds `/turnlog-undo`, for an agent that needs one. */
    command: CommandChange | null;
  }[];
  /** The agents whose file was left alone, and why. The others were dealt with. */
  failed: { agent: HookedAgent; path: string; code: ErrorCode; message: string }[];
  /** Where turnlog was copied to, if it is running from a package runner's cache. */
  runtime: string | null;
}

interface Chosen {
  agent: HookedAgent;
  contract: HookContract;
  folder: string;
}

type Edit = (
  chosen: Chosen,
  path: string,
  text: string | undefined,
) => { text: string | undefined; todo: string[] };

async function chooseAgents({ agent: named, env = process.env }: HookOptions): Promise<Chosen[]> {
  const { userHome } = places(env, process.platform);
  const chosen: Chosen[] = [];
  for (const agent of named === undefined ? HOOKED_AGENTS : [named]) {
    const contract = await loadHooks(agent);
    const folder = contract.folder(env, userHome);
    if (named || existsSync(folder)) chosen.push({ agent, contract, folder });
  }
  return chosen;
}

/** One line of context, since the user's settings may hold keys. */
async function patchOf(path: string, before = "", after = ""): Promise<string> {
  const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import("diff");
  const options = { context: 1, timeout: 2000, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, options) ?? "";
}

async function editEach(
  agents: Chosen[],
  dryRun: boolean,
  installing: boolean,
  edit: Edit,
): Promise<HookChanges> {
  const changes: HookChanges = { dryRun, agents: [], failed: [], runtime: null };
  for (const chosen of agents) {
    const { agent, contract, folder } = chosen;
    const path = resolve(folder, contract.install.file);
    try {
      const file = openAgentFile(path);
      const { text, todo } = edit(chosen, path, file.text);
      if (!dryRun && text !== file.text) file.replace(text);
      const command = setCommandFile(contract, folder, installing, dryRun);
      const patch = dryRun && text !== file.text ? await patchOf(path, file.text, text) : null;
      changes.agents.push({ agent, path, change: changeOf(file.text, text), patch, todo, command });
    } catch (thrown) {
      const error = expectedError(thrown);
      changes.failed.push({ agent, path, code: error.code, message: error.message });
    }
  }
  return changes;
}

/** Adds turnlog's hooks, or brings them up to date. All else in an agent's settings stays as it is. */
export function installHooks(options: HookOptions = {}): Promise<HookChanges> {
  return explaining(async () => {
    const { env = process.env, dryRun = false, home } = options;
    const agents = await chooseAgents(options);
    if (agents.length === 0) {
      const advice = `Run your agent once, or name it: ${HOOKED_AGENTS.join(", ")}.`;
      throw new TurnlogError("not_found", `No agent's settings folder was found. ${advice}`, {
        hint: "name-agent",
      });
    }
    const paths = ownPaths(env, home);
    const root = packageRoot();
    const runtime = isTransient(root, env) ? keptRoot(paths) : null;
    const launch: Launch = {
      node: process.execPath,
      script: scriptIn(runtime ?? root),
      variables: storeVariables(env, home),
    };
    if (!dryRun) {
      if (runtime) await keepRuntime(root, paths);
      rehearse(launch, paths);
    }
    const changes = await editEach(agents, dryRun, true, ({ agent, contract }, path, before) => {
      const { text, todo } = hookFileOf(agent, contract).install(path, before, launch);
      return { text, todo: text === before ? todo : [...todo, contract.install.afterChange] };
    });
    for (const { agent } of dryRun ? [] : changes.agents) {
      // The trial checkpoint has worked, so earlier failures are taken to be over.
      forgetFailure(paths, `hook-${agent}`);
      reserveFailure(paths, `hook-${agent}`);
    }
    return { ...changes, runtime };
  });
}

/** Removes turnlog's hooks. Checkpoints and sessions stay. */
export function uninstallHooks(options: HookOptions = {}): Promise<HookChanges> {
  return explaining(async () =>
    editEach(
      await chooseAgents(options),
      options.dryRun ?? false,
      false,
      ({ agent, contract }, path, text) => ({
        text: text === undefined ? undefined : hookFileOf(agent, contract).uninstall(path, text),
        todo: [],
      }),
    ),
  );
}
