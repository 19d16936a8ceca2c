import { existsSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The file of a thread's code, which lies beside the module `from` unless a bundler has left it out. */
export function workerEntry(from: string | undefined, name: string): string | undefined {
  const here = from?.startsWith("file:") ? fileURLToPath(from) : (from ?? "");
  const path = join(dirname(here), name + extname(here));
  return path.endsWith("js") && existsSync(path) ? path : undefined;
}
