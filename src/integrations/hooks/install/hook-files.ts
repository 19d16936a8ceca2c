/** For each agent: the one file that holds turnlog's hooks, what it should say, and what is left for the user to do. */
import { TurnlogError } from "../../../model/errors.js";
import { type Agent, CONTRACTS } from "../contracts.js";
import { isOurCommand, type Launch, shellCommand } from "./command.js";
import { MARK, opencodePlugin, piExtension } from "./extensions.js";
import { type Groups, HookSettings } from "./settings.js";

/** Long enough for the first scan of a large tree. Past it, the agent goes on without a checkpoint. */
const TIMEOUT_SECONDS = 120;

export interface HookFile {
  /** Within the agent's folder. */
  file: string;
  /** The file's text with the hooks in it. `text` is missing if the file is. */
  install(path: string, text: string | undefined, launch: Launch): { text: string; todo: string[] };
  /** Its text without them, or nothing if it is turnlog's own. */
  uninstall(path: string, text: string): string | undefined;
  /** What any change to the file asks of the user. */
  afterChange: string;
}

interface SettingsFile extends Pick<HookFile, "file" | "afterChange"> {
  /** How many of the agent's units of time make a second. */
  perSecond: number;
  /** The most that the agent will wait as it exits or is interrupted, in seconds. */
  atExit: number;
  /** The setting that turns all hooks off, and the value that does it. */
  off?: [path: string[], value: boolean];
}

function inSettings(agent: Agent, { perSecond, atExit, off, ...hookFile }: SettingsFile): HookFile {
  const { events, writers, title } = CONTRACTS[agent];
  const open = (path: string, text = "") =>
    new HookSettings(path, text, (command) => isOurCommand(command, agent));
  const groups = (launch: Launch): Groups =>
    Object.fromEntries(
      Object.entries(events).map(([event, moment]) => {
        const timeout =
          (moment === "session-end" || event === "Interrupt" ? atExit : TIMEOUT_SECONDS) * perSecond;
        const command = shellCommand(launch, agent, moment === "prompt");
        const hooks = [{ type: "command", command, timeout }];
        return [
          event,
          ["before", "after", "dropped"].includes(moment) ? { matcher: writers.source, hooks } : { hooks },
        ];
      }),
    );
  return {
    ...hookFile,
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

function inOwnFile(
  file: string,
  source: (launch: Launch, timeoutMs: number) => string,
  afterChange: string,
): HookFile {
  return {
    file,
    afterChange,
    install(path, text, launch) {
      if (text === undefined || text.startsWith(MARK))
        return { text: source(launch, TIMEOUT_SECONDS * 1000), todo: [] };
      throw new TurnlogError(
        "conflict",
        `${path} was not written by turnlog, so it was left alone. Rename it, and run this again.`,
      );
    },
    uninstall: (_, text) => (text.startsWith(MARK) ? undefined : text),
  };
}

export const HOOK_FILES: Record<Agent, HookFile> = {
  "claude-code": inSettings("claude-code", {
    file: "settings.json",
    perSecond: 1,
    atExit: 10,
    off: [["disableAllHooks"], true],
    afterChange: "Restart any Claude Code that is running.",
  }),
  codex: inSettings("codex", {
    file: "hooks.json",
    perSecond: 1,
    atExit: 3,
    afterChange:
      "Start Codex, type /hooks and trust turnlog's hooks. Until then it skips them without a word.",
  }),
  gemini: inSettings("gemini", {
    file: "settings.json",
    perSecond: 1000,
    atExit: 10,
    off: [["hooksConfig", "enabled"], false],
    afterChange: "Restart any Gemini CLI that is running.",
  }),
  pi: inOwnFile("extensions/turnlog.js", piExtension, "Type /reload in any pi that is running."),
  opencode: inOwnFile("plugins/turnlog.js", opencodePlugin, "Restart any opencode that is running."),
};
