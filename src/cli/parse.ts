/**
 * Parses a command line into a command and its arguments.
 *
 * A command's flag takes no value of its own: its operand is the word that no option claims. This lets
 * `--search-sessions --literal x` and `--session-log --continue` parse as expected. Only the commands with
 * that flag are loaded, unless an unknown flag calls for a suggestion.
 */
import { parseArgs } from "node:util";
import type { TurnlogError } from "../model/errors.js";
import { badUsage, choiceByPrefix, type Schema } from "../model/options.js";
import {
  type Arguments,
  COMMON_FLAGS,
  flagsIn,
  flagsOf,
  type NamedCommand,
  type OptionFlag,
  startsWithSession,
} from "./command.js";
import { COMMAND_NAMES, loadCommands } from "./commands/index.js";

export interface Parsed extends Arguments<Schema, Schema> {
  command: NamedCommand | undefined;
  /** Whether `--continue` stands for the operand, or for `--session`. */
  continues?: "operand" | "session";
}

/** Returns the first command flag. `--session` and `--continue` count only if there is no other command. */
export function commandFlagIn(argv: string[]): string | undefined {
  const words = argv
    .slice(0, argv.includes("--") ? argv.indexOf("--") : undefined)
    .map((word) => word.split("=")[0]);
  // These two commands are also options of other commands.
  const shared = ["--recall", "--session"];
  const named =
    words.find((word) => !shared.includes(word ?? "") && isCommandFlag(word)) ??
    shared.find((flag) => words.includes(flag));
  if (named) return named;
  return words.includes("--continue") ? "--inspect-session" : undefined;
}

const flagPart = (name: string) => name.split(" ")[0] as string;
const isCommandFlag = (word: string | undefined) => COMMAND_NAMES.some((name) => flagPart(name) === word);

/** The error for an empty argument, which would otherwise select a default, such as the newest session. */
const emptyWord = (label: string) =>
  badUsage(`${label} was given an empty word. If that is a variable, set it.`);

async function unknownFlag(raw: string, label: string | undefined): Promise<TurnlogError> {
  if (label && raw !== "--session" && isCommandFlag(raw))
    return badUsage(`Give one command at a time, not ${flagPart(label)} and ${raw}.`);
  const options = [...(await loadCommands()).flatMap(flagsOf), ...flagsIn(COMMON_FLAGS)].flatMap(
    ({ names }) => names,
  );
  if (options.includes(raw))
    return badUsage(
      label
        ? `${label} does not take ${raw}. See turnlog ${label} --help.`
        : "No command was given. See turnlog --help.",
    );

  const bare = (flag: string) => flag.replace(/^-+/, "");
  const typed = bare(raw);
  const commands = COMMAND_NAMES.map((name) => bare(flagPart(name)));
  const all = [...new Set([...commands, ...options.filter((name) => name.startsWith("--")).map(bare)])];
  // Prefer partial names, such as --search or --log, to spelling corrections: they are the likelier mistake.
  const partial = [
    ...commands.filter((flag) => flag.startsWith(typed)),
    ...commands.filter((flag) => flag.split("-").includes(typed)),
    ...all.filter((flag) => flag.startsWith(typed)),
  ];
  const { nearWords } = await import("../config/near-words.js");
  const [near] = [...(typed.length > 2 ? partial : []), ...nearWords(typed, all).keys()];
  const advice = near
    ? `Did you mean --${near}?`
    : "See turnlog --help. Put -- before a word that only looks like a flag.";
  return badUsage(`There is no flag ${raw}. ${advice}`);
}

function checkChoice(label: string, text: string, choices: readonly string[] | undefined): void {
  if (!choices || choices.includes(text)) return;
  const meant = choiceByPrefix(text, choices);
  const advice = meant ? ` Did you mean ${meant}?` : "";
  throw badUsage(`${label} takes one of ${choices.join(", ")}, not "${text}".${advice}`);
}

type GivenFlag = { raw: string; value: string | undefined; inline: boolean };

/** Splits `argv` into flags and other words. `known` says which flags take a value. */
function split(argv: string[], commandFlag: string | undefined, known: OptionFlag[]) {
  const options = Object.fromEntries(
    known.flatMap(({ names, value }) =>
      names.map((name) => [name.replace(/^-+/, ""), { type: value ? "string" : "boolean" } as const]),
    ),
  );
  const words: string[] = [];
  const given: GivenFlag[] = [];
  // A pasted text may start with a dash, as a list or a diff does. No flag has white space in its name.
  const isText = (word: string) => /^-[^=]*\s/.test(word);
  const args = argv.map((word) => (isText(word) ? "text" : word));
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    // With --run, every word from the program's name on belongs to the program, even a flag that turnlog has.
    if (token.kind === "positional" && commandFlag === "--run")
      return { words: argv.slice(token.index), given };
    if (token.kind === "option-terminator") continue;
    if (token.kind === "positional") {
      words.push(argv[token.index] ?? "");
      continue;
    }
    const value = token.inlineValue === false ? argv[token.index + 1] : token.value;
    if (token.rawName === commandFlag) words.push(...(value === undefined ? [] : [value]));
    else given.push({ raw: token.rawName, value, inline: token.inlineValue === true });
  }
  return { words, given };
}

function flagValue(flag: OptionFlag, { raw, value, inline }: GivenFlag, known: OptionFlag[]): unknown {
  if (!flag.value) {
    if (value !== undefined) throw badUsage(`${raw} takes no value.`);
    return flag.constant;
  }
  const isNextFlag = !inline && value?.startsWith("--") && known.some(({ names }) => names.includes(value));
  if (value === undefined || isNextFlag) throw badUsage(`${raw} needs a value.`);
  if (value === "" && !flag.rules.mayBeEmpty) throw emptyWord(flag.name);
  checkChoice(flag.name, value, flag.rules.choices);
  return flag.rules.parse ? flag.rules.parse(value, flag.name) : value;
}

/** Validates the given flags, and returns each option's value by its key. */
async function readFlags(
  given: GivenFlag[],
  known: OptionFlag[],
  label: string | undefined,
): Promise<Map<string, unknown>> {
  const values = new Map<string, unknown>();
  const used = new Map<string, OptionFlag>();
  for (const each of given) {
    const flag = known.find(({ names }) => names.includes(each.raw));
    if (!flag) throw await unknownFlag(each.raw, label);
    const { key, name, rules } = flag;
    const value = flagValue(flag, each, known);
    const earlier = used.get(key);
    if (earlier && earlier !== flag) throw badUsage(`Give ${earlier.name} or ${name}, not both.`);
    if (earlier && flag.value && !rules.repeats)
      throw badUsage(`${name} was given twice, and takes one value.`);
    values.set(key, rules.repeats ? [...((values.get(key) as unknown[]) ?? []), value] : value);
    used.set(key, flag);
  }
  for (const { name, rules } of used.values()) {
    const rival = rules.excludes?.map((key) => used.get(key)).find(Boolean);
    if (rival) throw badUsage(`Give ${name} or ${rival.name}, not both.`);
  }
  const missing = known.find(({ key, rules }) => rules.required && !used.has(key));
  if (missing) throw badUsage(`${label} needs ${missing.name} ${missing.value}.`);
  return values;
}

function checkWords(
  { name, operand, operandChoices }: NamedCommand,
  words: string[],
  skipsFirst: boolean,
): void {
  if (name === "--run") {
    if (!words[0]) throw badUsage("--run needs a program, as in: turnlog --run -- npm test");
    return;
  }
  const places = operand?.split(" ").slice(skipsFirst ? 1 : 0) ?? [];
  if (words.length > places.length)
    throw badUsage(
      `${name} was given an extra word, "${words[places.length]}". Put quotes around words that belong together.`,
    );
  if (words.includes("")) throw emptyWord(name);
  if (places[words.length]?.startsWith("[") === false)
    throw badUsage(`${name} needs ${operandChoices?.join(", ") ?? operand}. See turnlog ${name} --help.`);
  if (words[0] !== undefined) checkChoice(name, words[0], operandChoices);
}

export async function parse(argv: string[], atTerminal = false): Promise<Parsed> {
  if (argv.length === 0) return parse([atTerminal ? "--browse" : "--help"]);
  const commandFlag = commandFlagIn(argv);
  // Several commands may share a flag, as `--tab list` and `--tab open` do.
  const sharing = await loadCommands(COMMAND_NAMES.filter((name) => flagPart(name) === commandFlag));
  const common = flagsIn(COMMON_FLAGS);
  const { words, given } = split(argv, commandFlag, [...sharing.flatMap(flagsOf), ...common]);
  const hasVerbs = sharing.some(({ name }) => name !== commandFlag);
  const name = hasVerbs ? `${commandFlag} ${words.shift()}` : commandFlag;
  const command = sharing.find((each) => each.name === name);

  const has = (...names: string[]) => given.some(({ raw }) => names.includes(raw));
  if (has("--help", "-h")) {
    const topic = commandFlag?.slice(2) ?? (has("--all") ? "all" : (words[0] ?? ""));
    return { command, operand: topic, words, options: {}, flags: { help: true } };
  }
  if (has("--version", "-v")) {
    const json = has("--json") || given.some(({ raw, value }) => raw === "--format" && value === "json");
    return { command, operand: "", words, options: {}, flags: { version: true, json } };
  }
  if (!command && hasVerbs)
    throw badUsage(
      `${commandFlag} takes one of ${sharing.map((each) => each.name.split(" ")[1]).join(", ")}.`,
    );

  const values = await readFlags(given, [...(command ? flagsOf(command) : []), ...common], name);
  if (!command) {
    const meant = COMMAND_NAMES.find((each) => words[0] && each.startsWith(`--${words[0]}`));
    const advice = meant ? `Commands are flags: did you mean ${flagPart(meant)}?` : "See turnlog --help.";
    throw badUsage(`No command was given. ${advice}`);
  }
  const replaced = startsWithSession(command.operand) ? "operand" : "session";
  const continues = values.delete("continue") ? replaced : undefined;
  checkWords(command, words, continues === "operand");
  const isOption = (key: string) => flagsIn(command.options ?? {}).some((flag) => flag.key === key);
  return {
    command,
    operand: words[0] ?? "",
    words,
    options: Object.fromEntries([...values].filter(([key]) => isOption(key))),
    flags: Object.fromEntries([...values].filter(([key]) => !isOption(key))),
    continues,
  };
}
