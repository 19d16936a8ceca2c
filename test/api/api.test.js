// `npx vitest run test/api -u` records a change in api.txt. It cannot take a name off released-names.txt.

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

test("the exports and their types are as recorded", async () => {
  const lists = exports.map(
    ([specifier, names]) => `${specifier} exports\n${names.map((name) => `    ${name}\n`).join("")}`,
  );
  await expect(`${lists.join("\n")}\n${declarations.join("\n")}\n`).toMatchFileSnapshot("api.txt");
});

const methodsOf = (declaration) => declaration.match(/(?<=^ {4})(?!constructor)\w+(?=[(<])/gm) ?? [];
const classes = declarations.flatMap((declaration) => {
  const name = /^class (\w+)/.exec(declaration)?.[1];
  return name ? [[name, methodsOf(declaration)]] : [];
});

test("every export and method of a release is still there", () => {
  // Two adapters each have a class named Connection.
  const namesIn = (owner) =>
    [...exports, ...classes].flatMap(([each, names]) => (each === owner ? names : []));
  const released = readFileSync(join(ROOT, "test/api/released-names.txt"), "utf8").trim().split("\n");
  expect(released.length).toBeGreaterThan(5);
  for (const [owner, names] of released.map((line) => line.split(": ")))
    expect(namesIn(owner), owner).toEqual(expect.arrayContaining(names.split(" ")));
});

test("the agents that could be hooked in a release still can", () => {
  expect(HOOKED_AGENTS).toEqual(expect.arrayContaining(["claude-code", "codex", "gemini", "pi", "opencode"]));
});

test("the docs name every exported function and class, and every method", () => {
  const docs = PAGES.map(textOf).join("\n");
  const values = declarations.flatMap((each) => /^(?:function|class|const) (\w+)/.exec(each)?.[1] ?? []);
  const exported = exports.flatMap(([, names]) => names).filter((name) => values.includes(name));
  expect(exported).toEqual(expect.arrayContaining(["openStore", "TurnlogError", "sessionStore"]));
  const methods = classes.flatMap(([name, itsMethods]) => (name === "Option" ? [] : itsMethods));
  expect(methods).toContain("append");
  const names = [...exported, ...methods];
  expect(names.filter((name) => !new RegExp(`[\`. ]${name}[\`(,]`).test(docs))).toEqual([]);
});
