import { COMMON, GROUPS, nameOf, type OptionName, optionFor, optionsOf } from "./flags/table.js";
import type { Command } from "./flags/types.js";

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

function columns(rows: [string, string][]): string {
  const width = 30;
  return rows
    .map(([left, right]) =>
      left.length > width
        ? `  ${left}\n  ${" ".repeat(width)}  ${right}\n`
        : `  ${left.padEnd(width)}  ${right}\n`,
    )
    .join("");
}

const common = () => `With any command\n${columns(COMMON.map((name) => optionRow(undefined, name)))}`;

export function help(command: Command | undefined): string {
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
  const groups = GROUPS.map(({ title, commands, examples }) => {
    const rows = columns(commands.map((each) => [synopsis(each), each.about]));
    return `${title}\n${rows}${examples.map((example) => `    $ turnlog ${example}\n`).join("")}`;
  });
  return [
    "turnlog: the durable memory of a coding agent\n\nUsage: turnlog COMMAND [OPTIONS]\n",
    ...groups,
    common(),
    "S is a session's name or id, or the start of one; --continue means this workspace's newest.\n" +
      "Each command has more options: turnlog --list-sessions --help\n" +
      "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 refused in order to protect data.\n",
  ].join("\n");
}
