import { COMMON_FLAGS, flagsIn, flagsOf, type NamedCommand, type OptionFlag } from "./command.js";
import { COMMAND_NAMES, type CommandGroup, loadCommand, loadGroups } from "./commands/index.js";

export function synopsis(command: NamedCommand): string {
  const required = flagsOf(command).flatMap(({ name, value, rules }) =>
    rules.required ? `${name} ${value}` : [],
  );
  const choices = command.operandChoices?.join("|");
  const operand = choices ? command.operand?.replace(/\w+/, choices) : command.operand;
  return [command.name, operand, ...required].filter(Boolean).join(" ");
}

export function optionRow({ names, value, rules, about }: OptionFlag): [string, string] {
  const spellings = names.join(", ");
  return [value ? `${spellings} ${rules.choices?.join("|") ?? value}` : spellings, about];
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

const common = () => `With any command\n${columns(flagsIn(COMMON_FLAGS).map(optionRow))}`;

const HEADING = "turnlog: the durable memory of a coding agent\n\nUsage: turnlog COMMAND [OPTIONS]\n";

/** The commands in the short help. The whole of that help must fit a screen of 80 by 24. */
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

function groupHelp({ title, commands, examples }: CommandGroup): string {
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

/** Returns help for the commands that have `word` in their name, description or group title. */
function groupsAbout(groups: CommandGroup[], word: string): string[] {
  // A verb such as "back up" is also found by its noun, "backup".
  const has = (text: string) =>
    [text, text.replace(/ up\b/g, "up")].some((each) => each.toLowerCase().includes(word.toLowerCase()));
  return groups.flatMap((group) => {
    if (has(group.title)) return [groupHelp(group)];
    const commands = group.commands.filter((each) => has(`${each.name} ${each.about}`));
    return commands.length > 0 ? [groupHelp({ ...group, commands, examples: [] })] : [];
  });
}

export async function help(named: NamedCommand | undefined, topic: string): Promise<string> {
  const command =
    named ?? (COMMAND_NAMES.includes(`--${topic}`) ? await loadCommand(`--${topic}`) : undefined);
  if (command) {
    const options = flagsOf(command).map(optionRow);
    const about = `${command.about[0]?.toUpperCase()}${command.about.slice(1)}.`;
    const own = options.length > 0 ? `Options\n${columns(options)}\n` : "";
    return `turnlog ${synopsis(command)}\n\n${about}\n\n${own}${common()}`;
  }
  if (topic === "") return overview();
  const groups = await loadGroups();
  if (topic !== "all")
    return (
      groupsAbout(groups, topic).join("\n") || `${overview()}\nNo command's description has that word.\n`
    );
  return [
    HEADING,
    ...groups.filter(({ forBuilders }) => !forBuilders).map(groupHelp),
    "FOR PEOPLE WHO BUILD AGENTS\n",
    ...groups.filter(({ forBuilders }) => forBuilders).map(groupHelp),
    common(),
    "S is a session's name or id, or the start of one; --continue means this workspace's newest.\n" +
      "Each command has more options: turnlog --list-sessions --help\n" +
      "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 refused in order to protect data, 4 database unavailable.\n",
  ].join("\n");
}
