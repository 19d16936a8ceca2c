/** Computes the text of an agent's settings file or extension, with and without turnlog's hooks. */

import { join } from "node:path";
import {
  COMMAND_MARK,
  type ExtensionInstall,
  type HookContract,
  type ScriptsInstall,
  type SettingsInstall,
} from "../../../agents/hook-contract.js";
import { agentById, type HookedAgent } from "../../../agents/registry.js";
import { TurnlogError } from "../../../model/errors.js";
import {
  cmdCommand,
  commandFields,
  type HookLaunch,
  isOurCommand,
  nodeScript,
  shellCommand,
} from "./command.js";
import { type Groups, HookSettings } from "./settings.js";
import { emptyTomlLists, withEmptyTomlList, withTomlHooks } from "./toml-settings.js";

/** Long enough for the first scan of a large tree. On timeout the agent goes on without a checkpoint. */
const TIMEOUT_SECONDS = 120;

export interface HookFile {
  /** For hooks that are several files in `folder`: returns their paths. `read` gives a file's text, if any. */
  paths?(folder: string, read: (path: string) => string | undefined): string[];
  /** Returns the file's text with the hooks added. `text` is undefined if the file does not exist. */
  install(path: string, text: string | undefined, launch: HookLaunch): { text: string; todo: string[] };
  /** Returns the file's text without the hooks, or undefined if the whole file is turnlog's to delete. */
  uninstall(path: string, text: string, emptyLists?: string[]): string | undefined;
  /** Names the user's empty lists of hooks, which an install fills. `uninstall` keeps the lists that it is given. */
  emptyLists?(path: string, text: string): string[];
}

/** The first words of a file that turnlog wrote, and so may replace or remove. */
const MARK = "// Written by turnlog --install-hooks";

/**
 * Returns the code at the top of every installed extension. It defines `tell`, which forwards an event to
 * `turnlog --hook`. turnlog runs in a separate process, because an exception inside the agent would stop the
 * agent's tool, and because native modules may not load there.
 */
function relay(
  { node, script, variables, recall = false }: HookLaunch,
  agent: HookedAgent,
  writers: RegExp,
  timeoutMs: number,
): string {
  return `${MARK} ${agent}, which overwrites any edits.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

const NODE = ${JSON.stringify(node)};
const ARGS = ${JSON.stringify([script, "--hook", agent, "--reply"])};
const VARIABLES = ${JSON.stringify(variables)};
const WRITERS = ${writers};
const RECALL = ${recall};

// It never rejects: the agent goes on whatever becomes of turnlog, which logs its own failures.
// It gives turnlog's reply, which only the undo command and recall have.
function tell(describe) {
  return new Promise((done) => {
    const payload = describe();
    if (payload.tool_name !== undefined && !WRITERS.test(payload.tool_name)) return done();
    const text = JSON.stringify(payload);
    const child = spawn(existsSync(NODE) ? NODE : "node", ARGS, {
      env: { ...process.env, ...VARIABLES },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
      // opencode 2 stops its whole process group as a run ends, which is when the session is being imported.
      detached: payload.hook_event_name === "session.idle" && process.platform !== "win32",
    });
    const timer = setTimeout(() => child.kill("SIGKILL"), ${timeoutMs});
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    const end = () => (clearTimeout(timer), done(reply));
    child.on("error", end).on("close", end);
    child.stdin.on("error", () => {}).end(text);
  })
    .then((reply) => (reply ? JSON.parse(reply) : undefined))
    .catch(() => {});
}
`;
}

function inSettings(
  agent: HookedAgent,
  { events, writers, recall }: HookContract,
  { perSecond, atExit, off, flat, onWindows }: SettingsInstall,
): HookFile {
  const title = agentById(agent)?.name;
  const open = (path: string, text = "") =>
    new HookSettings(path, text, (command, args) => isOurCommand(command, agent, args), flat);
  const groups = (launch: HookLaunch): Groups =>
    Object.fromEntries(
      Object.entries(events).map(([event, moment]) => {
        const timeout =
          (moment === "session-end" || event === "Interrupt" ? atExit : TIMEOUT_SECONDS) * perSecond;
        const recalls = launch.recall === true && recall !== undefined;
        const replies = moment === "prompt" || moment === "compacted" || (recalls && moment === "after");
        const handler = { ...commandFields(launch, agent, replies, onWindows), timeout };
        const hooks = [{ type: "command", ...handler }];
        // The same event fires at a start and on resume. Only recall has a use for a start.
        if (moment === "compacted")
          return [event, { matcher: recalls ? "startup|clear|compact" : "compact", hooks }];
        const isToolEvent = ["before", "after", "dropped"].includes(moment);
        const group = flat ? handler : { hooks };
        return [event, isToolEvent ? { matcher: writers.source, ...group } : group];
      }),
    );
  return {
    install(path, text, launch) {
      const settings = open(path, text);
      if (flat) settings.setDefault("version", 1);
      settings.set(groups(launch));
      const isOff = off && settings.valueAt(...off[0]) === off[1];
      const todo = isOff
        ? [`${title} runs no hooks while "${off[0].join(".")}" is ${off[1]} in ${path}. Remove that.`]
        : [];
      return { text: settings.text, todo };
    },
    emptyLists: (path, text) => open(path, text).emptyLists(),
    uninstall(path, text, emptyLists) {
      // Do not parse a file that has no turnlog hook, so that invalid JSON in it is not an error.
      if (!new RegExp(`--hook(?: |",\\s*")${agent}`).test(text)) return text;
      const settings = open(path, text);
      settings.set({}, emptyLists);
      return settings.text;
    },
  };
}

const notOurs = (path: string) =>
  new TurnlogError(
    "conflict",
    `${path} was not written by turnlog, so it was left alone. Rename it, and run this again.`,
  );

function inOwnFile(agent: HookedAgent, { writers }: HookContract, { source }: ExtensionInstall): HookFile {
  return {
    install(path, text, launch) {
      if (text === undefined || text.startsWith(MARK))
        return { text: `${relay(launch, agent, writers, TIMEOUT_SECONDS * 1000)}\n${source}`, todo: [] };
      throw notOurs(path);
    },
    uninstall: (_, text) => (text.startsWith(MARK) ? undefined : text),
  };
}

const IS_WINDOWS = process.platform === "win32";

function inToml(agent: HookedAgent, { events, writers }: HookContract): HookFile {
  const isOurs = (command: string) => isOurCommand(command, agent);
  return {
    install(path, text, launch) {
      const hooks = Object.entries(events).map(([event, moment]) => ({
        event,
        ...((moment === "before" || moment === "after") && { matcher: writers.source }),
        // Kimi Code uses Node's default shell.
        command: (IS_WINDOWS ? cmdCommand : shellCommand)(launch, agent, moment === "prompt"),
        timeout: TIMEOUT_SECONDS,
      }));
      return { text: withTomlHooks(path, text ?? "", hooks, isOurs), todo: [] };
    },
    emptyLists: (_, text) => emptyTomlLists(text),
    uninstall(path, text, emptyLists) {
      if (!text.includes(`--hook ${agent}`)) return text;
      const rest = withTomlHooks(path, text, [], isOurs);
      return emptyLists?.length ? withEmptyTomlList(rest) : rest;
    },
  };
}

const SCRIPT_START = IS_WINDOWS ? `//${COMMAND_MARK.slice(1)}\n` : `#!/bin/sh\n${COMMAND_MARK}\n`;
/** Cline runs each script that is named for an event, under any of these extensions. */
const SCRIPT_EXTENSIONS = IS_WINDOWS ? [".cjs"] : [".sh", ".bash", ".zsh"];

function inScripts(agent: HookedAgent, { names }: ScriptsInstall): HookFile {
  return {
    // Prefers the script that turnlog wrote, and then a name that the user's own scripts leave free.
    paths: (folder, read) =>
      names.map((name) => {
        const paths = SCRIPT_EXTENSIONS.map((extension) => join(folder, name + extension));
        const own = paths.find((path) => read(path)?.startsWith(SCRIPT_START));
        return (
          own ?? paths.find((path) => read(path) === undefined) ?? join(folder, name + SCRIPT_EXTENSIONS[0])
        );
      }),
    install(path, text, launch) {
      if (text !== undefined && !text.startsWith(SCRIPT_START)) throw notOurs(path);
      const body = IS_WINDOWS ? nodeScript(launch, agent) : shellCommand(launch, agent, false);
      return { text: `${SCRIPT_START}${body}\n`, todo: [] };
    },
    uninstall: (_, text) => (text.startsWith(SCRIPT_START) ? undefined : text),
  };
}

export function hookFileOf(agent: HookedAgent, contract: HookContract): HookFile {
  const { install } = contract;
  if ("form" in install) return install.form === "toml" ? inToml(agent, contract) : inScripts(agent, install);
  return "source" in install ? inOwnFile(agent, contract, install) : inSettings(agent, contract, install);
}
