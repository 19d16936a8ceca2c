import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize, sep } from "node:path";
import { expect, test } from "vitest";
import { AGENTS, loadReaders } from "../src/agents/registry.ts";
import { ROOT } from "./support/sandbox.js";

/** Top to bottom, as docs/architecture.md lists them. */
const LAYERS = readFileSync(join(ROOT, "docs/architecture.md"), "utf8").match(/(?<=^\| `)\w+(?=\/` \|)/gm);
const folderOf = (file) => file.split(sep)[0];
const depthOf = (file) => LAYERS.indexOf(folderOf(file));

const sources = readdirSync(join(ROOT, "src"), { recursive: true })
  .filter((file) => file.endsWith(".ts") && file.includes(sep))
  .map((file) => ({ file, text: readFileSync(join(ROOT, "src", file), "utf8") }));
const imports = sources.flatMap(({ file, text }) =>
  Array.from(text.matchAll(/(?:(?:import|export) [^;]*?from |import\()"([^"]+)"/g), ([, name]) => ({
    file,
    name,
    target: join(dirname(file), name).replace(/\.js$/, ".ts"),
  })),
);

test("every folder has its place in the table", () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(sources.filter(({ file }) => depthOf(file) < 0).map(({ file }) => file)).toEqual([]);
});

test("imports point down the table", () => {
  expect(
    imports.filter(({ file, name, target }) => name.startsWith(".") && depthOf(target) < depthOf(file)),
  ).toEqual([]);
});

test("imports form no circle, even of types alone", () => {
  const targets = new Map(sources.map(({ file }) => [file, []]));
  for (const { file, target } of imports) if (targets.has(target)) targets.get(file).push(target);
  expect([...targets.values()].flat().length).toBeGreaterThan(1000);
  const cleared = new Set();
  const visit = (file, trail) => {
    if (cleared.has(file)) return;
    expect(trail, [...trail, file].join(" → ")).not.toContain(file);
    for (const target of targets.get(file)) visit(target, [...trail, file]);
    cleared.add(file);
  };
  for (const file of targets.keys()) visit(file, []);
});

test("the model imports nothing", () => {
  expect(imports.filter(({ file, name }) => folderOf(file) === "model" && !name.startsWith("./"))).toEqual(
    [],
  );
});

const isIn = (file, ...folders) => folders.some((folder) => file.startsWith(normalize(folder)));
const filesWith = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file);

test("agents' readers, providers' shapes, pages and api/ do no file work", () => {
  const isPure = (file) =>
    isIn(
      file,
      "api/",
      "context/dialects/",
      "context/renderers/",
      "context/window/",
      "operations/export/html/",
    ) || /^agents.*reader\.ts$/.test(file);
  expect(imports.filter(({ file, name }) => isPure(file) && /^node:(fs|child_process)/.test(name))).toEqual(
    [],
  );
});

test("files are removed only through storage/files.ts, which works around Windows", () => {
  expect(filesWith(/\brmSync\b/)).toEqual([join("storage", "files.ts")]);
});

test("only sessions/ knows where a session's files are", () => {
  const files = filesWith(
    /\bpaths\.(sessions|transcript|meta|usage|importState|original|marks?)\b|\{[^{}]*\bsessions\b[^{}]*\} = \S*paths\b/,
  );
  expect(files.length).toBeGreaterThan(3);
  expect(files.filter((file) => !isIn(file, "sessions/"))).toEqual([]);
});

test("only catalog/ has SQL on the index", () => {
  const files = filesWith(/\bdb\.(column|exec|run|transaction)\b|\bsummariesWhere\(/);
  expect(files.length).toBeGreaterThan(3);
  // The index is opened through a `Catalog`. SQL elsewhere reads other programs' databases.
  const withIndex = filesWith(/catalog/i);
  expect(files.filter((file) => withIndex.includes(file) && !isIn(file, "catalog/", "postgres/"))).toEqual(
    [],
  );
});

test("the command, the site and the integrations cannot reach inside a store", () => {
  const files = filesWith(/\.context\b|\{ context \}: Store\b|\bStoreContext\b/);
  expect(files).toContain(join("api", "store.ts"));
  expect(files.filter((file) => depthOf(file) < LAYERS.indexOf("postgres"))).toEqual([]);
});

test("each agent is one folder, reached through the registry", async () => {
  expect(
    imports.filter(({ file, target }) => /^agents\/.+\//.test(target) && !isIn(file, "agents/")),
  ).toEqual([]);
  const folders = readdirSync(join(ROOT, "src/agents")).filter((name) => !name.endsWith(".ts"));
  expect(AGENTS.map(({ id }) => id).sort()).toEqual(folders.sort());
  expect((await loadReaders()).map(({ source }) => source)).toEqual(AGENTS.map(({ id }) => id));
});
