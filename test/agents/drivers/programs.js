import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const installed = (path) => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url));

/** Packages with a binary for each platform name it so. */
export const PLATFORM = `${process.platform}-${process.arch}`;

/** A Node of version 22 or later: this one, or one from `TURNLOG_NODES`. */
export function newerNode() {
  const others = (process.env.TURNLOG_NODES ?? "").split(delimiter).filter(Boolean);
  const found = [process.execPath, ...others.map((folder) => join(folder, "node"))].find(
    (node) => Number.parseInt(execFileSync(node, ["--version"], { encoding: "utf8" }).slice(1), 10) >= 22,
  );
  if (!found) throw new Error("This agent needs Node 22. Set TURNLOG_NODES to the bin folder of one.");
  return found;
}
