// Whatever is in api.txt has been released, and is kept. `npx vitest run test/api -u` records an addition.

import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { HOOKED_AGENTS } from "../../src/agents/registry.ts";
import { PAGES, textOf } from "../docs/pages.js";
import { ROOT } from "../support/sandbox.js";
import { surfaceOf } from "./surface.js";

const entries = Object.entries(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).exports)
  .filter(([, entry]) => entry.types)
  .map(([path, { types }]) => [posix.join("turnlog", path), join(ROOT, types)]);
const { exports, declarations } = surfaceOf(Object.fromEntries(entries));

test("the exports and their types are as they were released", async () => {
  const lists = exports.map(
    ([specifier, names]) => `${specifier} exports\n${names.map((name) => `    ${name}\n`).join("")}`,
  );
  await expect(`${lists.join("\n")}\n${declarations.join("\n")}\n`).toMatchFileSnapshot("api.txt");
});

test("the agents that could be hooked in a release still can", () => {
  expect(HOOKED_AGENTS).toEqual(expect.arrayContaining(["claude-code", "codex", "gemini", "pi", "opencode"]));
});

test("the docs name every exported function and class, and every method", () => {
  const docs = PAGES.map(textOf).join("\n");
  const values = declarations.flatMap((each) => /^(?:function|class|const) (\w+)/.exec(each)?.[1] ?? []);
  const exported = exports.flatMap(([, names]) => names).filter((name) => values.includes(name));
  expect(exported).toEqual(expect.arrayContaining(["openStore", "TurnlogError", "sessionStore"]));
  const methods = declarations
    .filter((declaration) => declaration.startsWith("class ") && !declaration.startsWith("class Option<"))
    .flatMap((declaration) => declaration.match(/(?<=^ {4})(?!constructor)\w+(?=[(<])/gm) ?? []);
  expect(methods).toContain("append");
  const names = [...exported, ...methods];
  expect(names.filter((name) => !new RegExp(`[\`. ]${name}[\`(,]`).test(docs))).toEqual([]);
});
