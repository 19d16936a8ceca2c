/**
 * Parses a shell command to learn what it does to files. Only plain words, pipes and lists are understood, which
 * mean the same in sh, bash and zsh. Import this file lazily: the parser takes 4 ms to load and run.
 */
import { type Command, parse, type Redirection, type SyntaxNode, type Word, type WordPart } from "unbash";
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

/** Returns a word's value, or undefined if the value depends on a variable or a substitution. */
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

/** Allows `< FILE`, `2>&1` and `> /dev/null`. In sh, `&>` starts a background job and a second command. */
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
