/**
 * A command's flag takes no value of its own: its operand is the word that no option claims. So
 * `--search-sessions --literal x` and `--session-log --continue` mean what they look like.
 */
import { parseArgs } from "node:util";
import { TurnlogError } from "../model/errors.js";
import { BROWSE } from "./flags/live.js";
import {
  COMMANDS,
  COMMON,
  nameOf,
  OPTIONS,
  type OptionName,
  optionFor,
  optionsOf,
  startsWithSession,
} from "./flags/table.js";
import type { Command, Option } from "./flags/types.js";

type ValueOf<O> = O extends { repeatable: true }
  ? string[]
  : O extends { value: "N" | "SEQ" | "TOKENS" | "DAYS" }
    ? number
    : O extends { choices: readonly (infer Choice)[] }
      ? Choice
      : O extends { value: string }
        ? string
        : true;

export type Values = { [Name in OptionName]?: ValueOf<(typeof OPTIONS)[Name]> } & {
  /** The words that `--run` is to run. */
  program?: string[];
};

export interface Parsed {
  command: Command | undefined;
  operand: string | undefined;
  second?: string;
  options: Values;
}

const CONTRADICTIONS: [OptionName, OptionName][] = [
  ["roots", "no-roots"],
  ["archived", "all"],
  ["archive", "delete"],
  ["raw", "redact"],
  ["raw", "sanitize"],
  ["apply", "dry-run"],
  ["watch", "dry-run"],
  ["keep-derived-experiences", "cleanup-derived-experiences"],
  ["all-projects", "project"],
  ["all-projects", "repo"],
  ["offset", "cursor"],
  ["session", "continue"],
  ["session", "all-sessions"],
  ["force", "skip-conflicts"],
];

const wrong = (message: string) => new TurnlogError("bad_usage", message);

const MAY_BE_EMPTY: OptionName[] = ["title", "cursor"];
/** It would otherwise stand for the default: this project, or the newest session. */
const empty = (label: string) => wrong(`${label} was given an empty word. If that is a variable, set it.`);

/** Every spelling of every option, with the option's own name. */
const SPELLINGS = new Map(
  (Object.entries(OPTIONS) as [OptionName, Option][]).flatMap(([name, option]) =>
    [name, ...(option.aliases ?? [])].map((spelling) => [spelling, name] as const),
  ),
);

async function unknownFlag(raw: string): Promise<TurnlogError> {
  const flags = [...new Set([...COMMANDS.map(({ flag }) => flag), ...SPELLINGS.keys()])];
  const typed = raw.replace(/^-+/, "");
  const { nearWords } = await import("../config/near-words.js");
  // A part of a command's name, as in --search or --log, is likelier than a slip of the fingers.
  const commands = typed.length > 2 ? COMMANDS.map(({ flag }) => flag) : [];
  const near = [
    ...commands.filter((flag) => flag.startsWith(typed)),
    ...commands.filter((flag) => flag.split("-").includes(typed)),
    ...flags.filter((flag) => typed.length > 2 && flag.startsWith(typed)),
    ...nearWords(typed, flags).keys(),
  ];
  const advice = near[0]
    ? `Did you mean --${near[0]}?`
    : "See turnlog --help. Put -- before a word that only looks like a flag.";
  return wrong(`There is no flag ${raw}. ${advice}`);
}

export function wholeNumber(label: string, text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw wrong(`${label} takes a whole number, not "${text}".`);
}

/** The choice that starts with `text`, if there is exactly one. */
export function choiceMeant<Choice extends string>(
  text: string,
  choices: readonly Choice[],
): Choice | undefined {
  const [meant, other] = choices.filter((choice) => choice.startsWith(text.toLowerCase()));
  return other === undefined ? meant : undefined;
}

function checkChoice(label: string, text: string, choices: readonly string[] | undefined): void {
  if (!choices || choices.includes(text)) return;
  const meant = choiceMeant(text, choices);
  const advice = meant ? ` Did you mean ${meant}?` : "";
  throw wrong(`${label} takes one of ${choices.join(", ")}, not "${text}".${advice}`);
}

async function split(argv: string[]) {
  const known = Object.fromEntries(
    [...SPELLINGS].map(([spelling, name]) => {
      const { value, short } = optionFor(undefined, name);
      return [
        spelling,
        { type: value ? "string" : "boolean", ...(short && spelling === name && { short }) } as const,
      ];
    }),
  );
  const [flags, words, given] = [
    new Set<string>(),
    [] as string[],
    new Map<OptionName, string | undefined>(),
  ];
  const lists = new Map<OptionName, string[]>();
  for (const token of parseArgs({ args: argv, options: known, strict: false, tokens: true }).tokens) {
    // From the program's name on, every word is the program's, even one that is a flag of turnlog's.
    if (token.kind === "positional" && flags.has("run")) {
      words.push(...argv.slice(token.index));
      break;
    }
    if (token.kind === "positional") words.push(token.value);
    if (token.kind !== "option") continue;
    const name = SPELLINGS.get(token.name);
    if (name) {
      const takesValue = optionFor(undefined, name).value !== undefined;
      const swallowed =
        !token.inlineValue &&
        SPELLINGS.has(token.value?.replace(/^--/, "") ?? "") &&
        token.value?.startsWith("--");
      if (takesValue && (token.value === undefined || swallowed))
        throw wrong(`${token.rawName} needs a value.`);
      if (!takesValue && token.value !== undefined) throw wrong(`${token.rawName} takes no value.`);
      given.set(name, token.value);
      if (optionFor(undefined, name).repeatable)
        lists.set(name, [...(lists.get(name) ?? []), token.value ?? ""]);
    } else if (COMMANDS.some(({ flag }) => flag === token.name)) {
      flags.add(token.name);
      if (token.value !== undefined) words.push(token.value);
    } else throw await unknownFlag(token.rawName);
  }
  // Alone, these two are commands.
  if (flags.size === 0 && given.has("session")) {
    flags.add("session");
    words.unshift(given.get("session") ?? "");
    given.delete("session");
  } else if (flags.size === 0 && given.has("continue")) flags.add("inspect-session");
  return { flags: [...flags], words, given, lists };
}

export async function parse(argv: string[], atTerminal = false): Promise<Parsed> {
  if (argv.length === 0 && atTerminal) return { command: BROWSE, operand: undefined, options: {} };
  const { flags, words, given, lists } = await split(argv);
  if (flags.length > 1) throw wrong(`Give one command at a time, not --${flags.join(" and --")}.`);
  const sharing = COMMANDS.filter(({ flag }) => flag === flags[0]);
  const verb = sharing[0]?.verb && words.shift();
  const command = sharing.find((each) => each.verb === verb);
  if (given.has("help") || given.has("version")) {
    return {
      command,
      // The topic of the help. A flag that several commands share is one.
      operand: flags[0] ?? (given.has("all") ? "all" : words[0]),
      options: given.has("help")
        ? { help: true }
        : { version: true, json: given.has("json") || given.get("format") === "json" || undefined },
    };
  }
  if (!command) {
    if (sharing.length > 0)
      throw wrong(`--${flags[0]} takes one of ${sharing.map((each) => each.verb).join(", ")}.`);
    if (argv.length === 0) return { command, operand: undefined, options: { help: true } };
    const meant = COMMANDS.find(({ flag }) => words[0] && flag.startsWith(words[0]));
    throw wrong(
      `No command was given. ${meant ? `Commands are flags: did you mean --${meant.flag}?` : "See turnlog --help."}`,
    );
  }

  const label = nameOf(command);
  const options: Record<string, string | string[] | number | true> = {};
  for (const [name, text] of given) {
    if (!COMMON.includes(name) && !optionsOf(command).includes(name))
      throw wrong(`${label} does not take --${name}. See turnlog ${label} --help.`);
    const { value, choices } = optionFor(command, name);
    if (text === "" && !MAY_BE_EMPTY.includes(name)) throw empty(`--${name}`);
    if (text !== undefined) checkChoice(`--${name}`, text, choices);
    options[name] =
      text === undefined
        ? true
        : /^(?:N|SEQ|TOKENS|DAYS)$/.test(value ?? "")
          ? wholeNumber(`--${name}`, text)
          : text;
  }
  for (const [name, list] of lists) {
    if (list.includes("")) throw empty(`--${name}`);
    options[name] = list;
  }
  for (const [a, b] of CONTRADICTIONS)
    if (given.has(a) && given.has(b)) throw wrong(`Give --${a} or --${b}, not both.`);
  const missing = command.required?.find((name) => !given.has(name));
  if (missing) throw wrong(`${label} needs --${missing} ${optionFor(command, missing).value}.`);

  if (command.flag === "run") {
    if (!words[0]) throw wrong("--run needs a program, as in: turnlog --run -- npm test");
    return { command, operand: undefined, options: { ...options, program: words } };
  }

  const standsIn = given.has("continue") && startsWithSession(command.operand);
  const places = command.operand?.split(" ").slice(standsIn ? 1 : 0) ?? [];
  const room = places.length;
  if (words.length > room)
    throw wrong(
      `${label} was given an extra word, "${words[room]}". Put quotes around words that belong together.`,
    );
  if (words.includes("")) throw empty(label);
  const [operand, second] = words;
  if (words.length < room && !command.operand?.startsWith("[") && !places[words.length]?.startsWith("[")) {
    throw wrong(
      `${label} needs ${command.operandChoices?.join(", ") ?? command.operand}. See turnlog ${label} --help.`,
    );
  }
  if (operand !== undefined) checkChoice(label, operand, command.operandChoices);
  return { command, operand, second, options };
}
