/** Reads commits and their files from git, with one process for each question however many commits it covers. */
import { TurnlogError } from "../../model/errors.js";
import { runGit } from "../../workspaces/git.js";

/** Runs git and returns its output. If git fails, throws an error with git's own reason. */
export function git(top: string, args: string[], input?: string): Buffer {
  const { status, stdout, stderr } = runGit(top, args, { input });
  if (status === 0) return stdout;
  const reason = /^(?:fatal|error): (.*)/m.exec(stderr)?.[1] ?? (stderr || "it was stopped");
  throw new TurnlogError("bad_input", `git failed in ${top}: ${reason}`);
}

/** Returns the bytes of each object, or undefined for an object that the clone lacks. */
export function readObjects(top: string, ids: string[]): (Buffer | undefined)[] {
  if (ids.length === 0) return [];
  const output = git(top, ["cat-file", "--batch"], `${ids.join("\n")}\n`);
  let at = 0;
  return ids.map(() => {
    const headerEnd = output.indexOf("\n", at);
    const size = output.toString("latin1", at, headerEnd).split(" ")[2];
    at = headerEnd + 1;
    if (size === undefined) return undefined;
    const bytes = output.subarray(at, at + Number(size));
    at += bytes.length + 1;
    return bytes;
  });
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git prints a path that has unusual characters as a C string, with octal escapes for bytes. */
export function unquotePath(printed: string): string {
  if (!printed.startsWith('"')) return printed;
  const bytes = Buffer.from(printed.slice(1, -1))
    .toString("latin1")
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}
