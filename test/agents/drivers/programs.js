import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const installed = (path) => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url));

/** Packages with a binary for each platform name it so. */
export const PLATFORM = `${process.platform}-${process.arch}`;

/** The command that runs a turn of `agent`, a command line, as an editor does. See editor-client.js. */
export const inEditor = (prompt, [session, answer], agent) => [
  process.execPath,
  fileURLToPath(new URL("editor-client.js", import.meta.url)),
  prompt,
  session,
  answer,
  ...agent,
];

/** A Node of version `major` or later: this one, or one from `TURNLOG_NODES`. */
export function newerNode(major = 22) {
  const others = (process.env.TURNLOG_NODES ?? "").split(delimiter).filter(Boolean);
  const found = [process.execPath, ...others.map((folder) => join(folder, "node"))].find(
    (node) => Number.parseInt(execFileSync(node, ["--version"], { encoding: "utf8" }).slice(1), 10) >= major,
  );
  if (!found) throw new Error(`This agent needs Node ${major}. Set TURNLOG_NODES to the bin folder of one.`);
  return found;
}

/** Writes an agent's settings, given by their paths in the home folder. */
export function writeHomeFiles(files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(process.env.HOME, path)), { recursive: true });
    writeFileSync(join(process.env.HOME, path), content);
  }
}
