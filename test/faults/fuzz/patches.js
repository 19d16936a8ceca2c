import assert from "node:assert/strict";
import { patchIn } from "../../../dist/lib/agents/hook-contract.js";
import { mutateBytes } from "./mutate.js";

const HEADINGS = ["Add File", "Update File", "Delete File", "Move to"];
const PATHS = ["a", "dir/b c.ts", "../up", "/abs/日本語", "C:\\x", "*** Add File: x", "a\u2028b"];
const NOISE = [
  " ",
  "\t",
  "\r",
  "\n",
  "\u2028",
  "*** ",
  "*** Add File",
  "+*** Add File: no",
  "@@",
  "*** Move to:",
];

export const fuzzer = () => (random) => {
  const noise = () => random.pick(NOISE).repeat(random.below(100) === 0 ? 200_000 : random.below(4));
  const paths = Array.from({ length: random.below(5) }, () => random.pick(PATHS));
  const [indent, end] = [random.pick(["", " ", "\t"]), random.pick(["\n", "\r\n", " \n"])];
  const headings = paths.map((path) => `${indent}*** ${random.pick(HEADINGS)}: ${path}${end}`);
  // Whatever surrounds a heading, its file must be watched.
  const around = () => `${mutateBytes(random, Buffer.from(noise() + noise()))}\n`;
  const found = patchIn("patch")({
    patch: `*** Begin Patch\n${headings.map((heading) => around() + heading).join("")}${around()}`,
  });
  for (const path of paths) assert(found.includes(path), `${JSON.stringify(path)} is not watched`);
  for (const path of found) assert(!path.includes("\n"));
  return found.length > 0 ? "taken" : "refused";
};
