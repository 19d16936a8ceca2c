import { COMMANDS, COMMON, GROUPS, nameOf, type OptionName, optionFor, optionsOf } from "./flags/table.js";
import type { Command, Group } from "./flags/types.js";

export function synopsis(command: Command): string {
  const required = (command.required ?? []).map((name) => `--${name} ${optionFor(command, name).value}`);
  const choices = command.operandChoices?.join("|");
  const operand = choices ? command.operand?.replace(/\w+/, choices) : command.operand;
  return [nameOf(command), operand, ...required].filter(Boolean).join(" ");
}

export function optionRow(command: Command | undefined, name: OptionName): [string, string] {
  const { short, aliases = [], value, choices, about } = optionFor(command, name);
  const spellings = [short && `-${short}`, ...[name, ...aliases].map((each) => `--${each}`)]
    .filter(Boolean)
    .join(", ");
  return [value ? `${spellings} ${choices?.join("|") ?? value}` : spellings, about];
}

function columns(rows: [string, string][], width = 30): string {
  return rows
    .map(([left, right]) =>
      left.length > width
        ? `  ${left}\n  ${" ".repeat(width)}  ${right}\n`
        : `  ${left.padEnd(width)}  ${right}\n`,
    )
    .join("");
}

const common = () => `With any command\n${columns(COMMON.map((name) => optionRow(undefined, name)))}`;

const HEADING = "turnlog: the durable memory of a coding agent\n\nUsage: turnlog COMMAND [OPTIONS]\n";

/** With the lines around them, these fit a screen of 80 by 24. */
const EVERYDAY: [string, string][] = [
  ["--sync", "keep what is new from every agent on this machine"],
  ["--install-hooks", "checkpoint what your agents write, for undo"],
  ["--browse", "find and read sessions with the keyboard"],
  ["--serve", "look at sessions, changes and spending in a browser"],
  ["--list-sessions", "list this project's sessions"],
  ["--search-sessions QUERY", 'find words, or ask: "why did the deploy hang?"'],
  ["--session-log S", "read a conversation"],
  ["--resume S", "go on with a session, in its agent or another"],
  ["--changes [S]", "show what agents changed, as one patch"],
  ["--blame PATH", "show which agent and prompt wrote each line"],
  ["--undo, --redo", "take back an agent's last write, or bring it back"],
  ["--usage", "show tokens and dollars"],
  ["--export-session S", "write a page to share, or a bundle to keep"],
];

function groupHelp({ title, commands, examples }: Group): string {
  const rows = columns(commands.map((each) => [synopsis(each), each.about]));
  return `${title}\n${rows}${examples.map((example) => `    $ turnlog ${example}\n`).join("")}`;
}

const overview = () =>
  [
    HEADING,
    columns(EVERYDAY, 24),
    "S is a session's name or id, or the start of one. Any command takes --json.\n" +
      "  turnlog --help all        every command\n" +
      "  turnlog --help WORD       the commands about it, such as: --help checkpoint\n" +
      "  turnlog --undo --help     one command's options\n",
  ].join("\n");

/** The commands that have `word` in their name, their description or their group's title. */
function groupsAbout(word: string): string[] {
  // A verb such as "back up" is also found by its noun, "backup".
  const has = (text: string) =>
    [text, text.replace(/ up\b/g, "up")].some((each) => each.toLowerCase().includes(word.toLowerCase()));
  return GROUPS.flatMap((group) => {
    if (has(group.title)) return [groupHelp(group)];
    const commands = group.commands.filter((each) => has(`${nameOf(each)} ${each.about}`));
    return commands.length > 0 ? [groupHelp({ ...group, commands, examples: [] })] : [];
  });
}

export function help(named: Command | undefined, topic = ""): string {
  const command = named ?? COMMANDS.find((each) => nameOf(each) === `--${topic}`);
  if (command) {
    const options = optionsOf(command).map((name) => optionRow(command, name));
    const about = `${command.about[0]?.toUpperCase()}${command.about.slice(1)}.`;
    return [
      `turnlog ${synopsis(command)}\n\n${about}\n`,
      options.length > 0 && `Options\n${columns(options)}`,
      common(),
    ]
      .filter(Boolean)
      .join("\n");
  }
  if (topic === "") return overview();
  if (topic !== "all")
    return groupsAbout(topic).join("\n") || `${overview()}\nNo command's description has that word.\n`;
  return [
    HEADING,
    ...GROUPS.map(groupHelp),
    common(),
    "S is a session's name or id, or the start of one; --continue means this workspace's newest.\n" +
      "Each command has more options: turnlog --list-sessions --help\n" +
      "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 refused in order to protect data.\n",
  ].join("\n");
}
