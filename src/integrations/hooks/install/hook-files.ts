/** What the file that holds an agent's hooks should say, with them and without them. */

import type { ExtensionInstall, HookContract, SettingsInstall } from "../../../agents/hook-contract.js";
import { agentById, type HookedAgent } from "../../../agents/registry.js";
import { TurnlogError } from "../../../model/errors.js";
import { isOurCommand, type Launch, shellCommand } from "./command.js";
import { MARK, relay } from "./relay.js";
import { type Groups, HookSettings } from "./settings.js";

/** Long enough for the first scan of a large tree. Past it, the agent goes on without a checkpoint. */
const TIMEOUT_SECONDS = 120;

export interface HookFile {
  /** The file's text with the hooks in it. `text` is missing if the file is. */
  install(path: string, text: string | undefined, launch: Launch): { text: string; todo: string[] };
  /** Its text without them, or nothing if it is turnlog's own. */
  uninstall(path: string, text: string): string | undefined;
}

function inSettings(
  agent: HookedAgent,
  { events, writers }: HookContract,
  { perSecond, atExit, off }: SettingsInstall,
): HookFile {
  const title = agentById(agent)?.name;
  const open = (path: string, text = "") =>
    new HookSettings(path, text, (command) => isOurCommand(command, agent));
  const groups = (launch: Launch): Groups =>
    Object.fromEntries(
      Object.entries(events).map(([event, moment]) => {
        const timeout =
          (moment === "session-end" || event === "Interrupt" ? atExit : TIMEOUT_SECONDS) * perSecond;
        const command = shellCommand(launch, agent, moment === "prompt" || moment === "compacted");
        const hooks = [{ type: "command", command, timeout }];
        // A session also starts when it is resumed, and text that was added then would pile up.
        if (moment === "compacted") return [event, { matcher: "compact", hooks }];
        return [
          event,
          ["before", "after", "dropped"].includes(moment) ? { matcher: writers.source, hooks } : { hooks },
        ];
      }),
    );
  return {
    install(path, text, launch) {
      if (process.platform === "win32") {
        const advice = `Use WSL, or have ${title} run "turnlog --hook ${agent}" on ${Object.keys(events).join(", ")}.`;
        throw new TurnlogError("bad_usage", `The installed command needs a POSIX shell. ${advice}`);
      }
      const settings = open(path, text);
      settings.set(groups(launch));
      const isOff = off && settings.valueAt(...off[0]) === off[1];
      const todo = isOff
        ? [`${title} runs no hooks while "${off[0].join(".")}" is ${off[1]} in ${path}. Remove that.`]
        : [];
      return { text: settings.text, todo };
    },
    uninstall(path, text) {
      // A file with no hook of ours is none of our business, even if it does not parse.
      if (!text.includes(`--hook ${agent}`)) return text;
      const settings = open(path, text);
      settings.set({});
      return settings.text;
    },
  };
}

function inOwnFile(agent: HookedAgent, { writers }: HookContract, { source }: ExtensionInstall): HookFile {
  return {
    install(path, text, launch) {
      if (text === undefined || text.startsWith(MARK))
        return { text: `${relay(launch, agent, writers, TIMEOUT_SECONDS * 1000)}\n${source}`, todo: [] };
      throw new TurnlogError(
        "conflict",
        `${path} was not written by turnlog, so it was left alone. Rename it, and run this again.`,
      );
    },
    uninstall: (_, text) => (text.startsWith(MARK) ? undefined : text),
  };
}

export const hookFileOf = (agent: HookedAgent, contract: HookContract): HookFile =>
  "source" in contract.install
    ? inOwnFile(agent, contract, contract.install)
    : inSettings(agent, contract, contract.install);
