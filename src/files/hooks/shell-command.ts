/**
 * Parses a shell command to learn what it does to files. Only simple syntax that means the same in sh, bash
 * and zsh is understood. Import this file lazily: the parser takes 4 ms to load and run.
 */
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { type Command, parse, type Redirection, type SyntaxNode, type Word, type WordPart } from "unbash";
import { realPath } from "../../workspaces/root.js";
import type { NamedOutput } from "../overlap.js";
import { type Argument, programOnlyReads } from "./read-only-programs.js";

/** Control characters and continued lines, on which shells and parsers disagree. */
const UNUSUAL_TEXT = /[^\P{Cc}\n\t]|\\\n/u;

/** Whether text that the parser calls literal is literal in zsh too, which expands `$~x`, `$=x` and more. */
const hasNoExpansion = (text: string) => !/`|\$(?![\s|)\\/]|$)/.test(text.replace(/\\./gs, "_"));
const isPlainUnquoted = (text: string) => !/[$`(){}<>'"]/.test(text.replace(/\\./gs, "_"));

function isPlainPart(part: WordPart): boolean {
  switch (part.type) {
    case "Literal":
    case "Glob":
      return isPlainUnquoted(part.text);
    case "SingleQuoted":
      // In fish, a backslash escapes the closing quote.
      return !part.value.endsWith("\\");
    case "DoubleQuoted":
      return part.parts.every(({ type, text }) => type === "Literal" && hasNoExpansion(text));
    default:
      return false;
  }
}

/** Returns a word's value, or undefined if the shell may expand more in it than a glob or `~`. */
function plainWord({ text, value, parts }: Word): Argument | undefined {
  if (!(parts ? parts.every(isPlainPart) : isPlainUnquoted(text))) return undefined;
  const unquoted = parts?.filter(({ type }) => type === "Literal" || type === "Glob") ?? [{ text }];
  return { value, isGlob: unquoted.some((part) => /[*?[]/.test(part.text.replace(/\\./gs, "_"))) };
}

/** Returns the simple commands in a list or a pipeline, with undefined for each construct of another kind. */
function simpleCommandsIn(node: SyntaxNode): (Command | undefined)[] {
  switch (node.type) {
    case "Script":
      return node.errors?.length ? [undefined] : node.commands.flatMap(simpleCommandsIn);
    case "Statement":
      return node.background ? [undefined] : simpleCommandsIn(node.command);
    case "AndOr":
    case "Pipeline":
      return node.commands.flatMap(simpleCommandsIn);
    case "Command":
      return [node];
    default:
      return [undefined];
  }
}

/** Allows `< FILE`, `>&1`, `>&2` and `> /dev/null`. Not `&>`: in sh, it starts a background job. */
function writesNoFile(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || !redirect.target || !plainWord(redirect.target)) return false;
  const { operator, descriptor, target } = redirect;
  if (descriptor && (descriptor.type !== "FileDescriptor" || descriptor.end - descriptor.pos > 1))
    return false;
  if (operator === ">&") return target.text === "1" || target.text === "2";
  return operator === "<" || (operator === ">" && target.text === "/dev/null");
}

function commandOnlyReads(command: Command | undefined): boolean {
  if (!command?.name || command.prefix.length > 0 || !command.redirects.every(writesNoFile)) return false;
  const args = command.args.map((arg) => (arg.type === "Word" ? plainWord(arg) : undefined));
  return args.every((arg) => arg !== undefined) && programOnlyReads(command.name.text, args);
}

/** Whether a command is certain to write no file. Anything that is not understood counts as a write. */
export function onlyReads(text: string): boolean {
  if (UNUSUAL_TEXT.test(text)) return false;
  const commands = simpleCommandsIn(parse(text));
  return commands.length > 0 && commands.every(commandOnlyReads);
}

/** Returns the files that a program's arguments name as its output. Globs are not expanded. */
function outputsOf({ name, args }: Command): NamedOutput[] {
  const words = args.map((arg) => (arg.type === "Word" ? plainWord(arg) : undefined));
  if (!words.every((word) => word !== undefined)) return [];
  const values = words.map(({ value }) => value);
  const operands = values.filter((value) => !value.startsWith("-"));
  const named = (effect: NamedOutput["effect"], paths: string[]) => paths.map((path) => ({ path, effect }));
  // Another option may take a file that is only read, as `sed -f` and `touch -r` do, or swap the operands.
  const hasOnly = (options: RegExp) => values.every((value) => !value.startsWith("-") || options.test(value));
  switch (name?.text) {
    case "tee":
      return named("write", operands);
    case "sed":
      return values.includes("-i") && hasOnly(/^-[Eeinr]$/) ? named("write", operands) : [];
    case "touch":
    case "mkdir":
      return hasOnly(/^-p$/) ? named("create", operands) : [];
    case "rm":
      return named("remove", operands);
    case "cp":
    case "mv": {
      if (!hasOnly(/^-[Rafprv]+$/) || words.some(({ isGlob }) => isGlob)) return [];
      const sources = name.text === "mv" ? operands.slice(0, -1) : [];
      return [...named("remove", sources), ...named("write", operands.slice(-1))];
    }
    default:
      return [];
  }
}

function redirectedOutput(redirect: Redirection): NamedOutput[] {
  if (redirect.type !== "Redirect" || ![">", ">>"].includes(redirect.operator)) return [];
  const target = redirect.target && plainWord(redirect.target);
  return target ? [{ path: target.value, effect: "write" }] : [];
}

/** Returns files that a finished command names as its output. The command may have written others too. */
export function namedOutputs(text: string, reportedFolder: string): NamedOutput[] {
  const commands = simpleCommandsIn(parse(text));
  if (!commands.every((command) => command !== undefined)) return [];
  const changesFolder = ({ name }: Command) => /^(?:cd|pushd|popd|source|eval|\.)$/.test(name?.value ?? "");
  // After a `cd`, some agents report the folder where the command ended, and not where it began.
  let folder = commands.some(changesFolder) ? undefined : reportedFolder;
  const outputs: NamedOutput[] = [];
  for (const command of commands) {
    for (const { path, effect } of [...outputsOf(command), ...command.redirects.flatMap(redirectedOutput)]) {
      if (path === "" || (folder === undefined && !isAbsolute(path))) continue;
      const absolute = resolve(folder ?? "/", path);
      outputs.push({ path: join(realPath(dirname(absolute)), basename(absolute)), effect });
    }
    if (!changesFolder(command)) continue;
    const [target] = command.args;
    const path = command.name?.value === "cd" && target?.type === "Word" && plainWord(target)?.value;
    folder = path && isAbsolute(path) ? path : undefined;
  }
  return outputs;
}
