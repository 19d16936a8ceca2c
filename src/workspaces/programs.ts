/**
 * Finds other programs, and says how to start them so that every argument arrives as it was given.
 *
 * On Windows, npm installs each command as a batch file, which only cmd.exe can run, and cmd.exe reads
 * commands in the arguments. So the program behind one of npm's batch files is started directly, and any other
 * batch file gets only arguments that quotes make safe. The `cross-spawn` package is not used, because it
 * sends a global npm command's arguments through cmd.exe, and prefers a program in the working folder.
 */
import { readFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { Env } from "../config/settings.js";
import { TurnlogError } from "../model/errors.js";
import { clip } from "../model/text.js";
import { isExecutable } from "../storage/files.js";

const IS_WINDOWS = process.platform === "win32";
/** The kinds of file that Windows can start, in the order in which its shells try them. */
const EXTENSIONS = [".com", ".exe", ".bat", ".cmd"];

/** A program and its arguments, to pass to `spawn` without a shell. */
export interface Spawnable {
  program: string;
  args: string[];
  /** Set if `args` are already quoted for cmd.exe. Pass it on to `spawn`. */
  windowsVerbatimArguments?: true;
}

/** Lists the `PATH`. Windows spells the variable `Path`, and allows quotes around an entry. */
export function pathFolders(env: Env): string[] {
  if (!IS_WINDOWS) return env.PATH?.split(delimiter) ?? [];
  const path = env.PATH ?? Object.entries(env).find(([name]) => name.toUpperCase() === "PATH")?.[1];
  return (path ?? "").replaceAll('"', "").split(delimiter);
}

/** Returns the first program called `name` in `folders`. On Windows, the name may lack its extension. */
export function findIn(folders: string[], name: string): string | undefined {
  const isWhole = !IS_WINDOWS || EXTENSIONS.some((extension) => name.toLowerCase().endsWith(extension));
  const names = isWhole ? [name] : EXTENSIONS.map((extension) => name + extension);
  return folders.flatMap((folder) => names.map((each) => resolve(folder, each))).find(isExecutable);
}

/**
 * Searches the `PATH`, except its relative entries. They would refer to the working folder, which may be an
 * untrusted repository. Windows itself looks there first, so give `spawn` this path rather than the name.
 */
export const findProgram = (name: string, env: Env): string | undefined =>
  findIn(pathFolders(env).filter(isAbsolute), name);

/** The path of one of Windows's own programs, given from the Windows folder. */
export const windowsProgram = (path: string): string => join(process.env.SystemRoot ?? "C:\\Windows", path);

/** Returns what a batch file of npm's runs: a script under Node, or an executable. */
function behindShim(path: string, args: string[], env: Env): Spawnable | undefined {
  const text = readFileSync(path, "utf8");
  const folder = dirname(path);
  // These are the end of the lines that npm writes before the command, and the whole of the command.
  const executable = /^CALL :find_dp0\s+"%dp0%\\([^"%]+\.exe)" +%\*\s*$/m.exec(text)?.[1];
  if (executable) return { program: join(folder, executable), args };
  const script =
    /^CALL :find_dp0\s+IF EXIST "%dp0%\\node\.exe".*"%_prog%" +([\w= -]*)"%dp0%\\([^"%]+)" %\*\s*$/ms;
  const [, flags = "", file] = script.exec(text) ?? [];
  if (file === undefined) return undefined;
  return {
    program: findIn([folder], "node.exe") ?? findProgram("node.exe", env) ?? process.execPath,
    args: [...flags.split(" ").filter(Boolean), join(folder, file), ...args],
  };
}

/**
 * Quotes for cmd.exe a word that has no quote, `%` or line break. Trailing backslashes are doubled, because
 * programs take a backslash before a quote as an escape.
 */
export const cmdWord = (word: string): string =>
  /^[\w@+:./\\-]+$/.test(word) ? word : `"${word.replace(/\\+$/, "$&$&")}"`;

function throughCmd(path: string, args: string[]): Spawnable {
  const words = [path, ...args];
  // Within quotes, cmd.exe still expands `%NAME%`, and ends the argument at a quote or a line break.
  const unsafe = words.find((word) => /["%\r\n]/.test(word));
  if (unsafe !== undefined)
    throw new TurnlogError(
      "bad_usage",
      `${path} is a batch file, and cmd.exe would misread ${JSON.stringify(clip(unsafe, 200))}. ` +
        'Leave out ", % and line breaks, or name the program that the batch file starts.',
    );
  return {
    program: windowsProgram("System32\\cmd.exe"),
    args: ["/d", "/v:off", "/s", "/c", `"${words.map(cmdWord).join(" ")}"`],
    windowsVerbatimArguments: true,
  };
}

/** Says how to start the program at `path`. Throws if it is a batch file that cannot take `args` safely. */
export function spawnable(path: string, args: string[], env: Env): Spawnable {
  if (!IS_WINDOWS || !/\.(?:bat|cmd)$/i.test(path)) return { program: path, args };
  return behindShim(path, args, env) ?? throughCmd(path, args);
}
