import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/sandbox.js";

/** Top to bottom, as docs/architecture.md lists them. Folders in one row may use each other. */
const LAYERS = Array.from(
  readFileSync(join(ROOT, "docs/architecture.md"), "utf8").matchAll(/^\| (`\w+\/`.*?) \|/gm),
  (row) => Array.from(row[1].matchAll(/`(\w+)\/`/g), (folder) => folder[1]),
);
const folderOf = (file) => file.split(sep)[0];
const depthOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

const sources = readdirSync(join(ROOT, "src"), { recursive: true })
  .filter((file) => file.endsWith(".ts") && file.includes(sep))
  .map((file) => ({ file, text: readFileSync(join(ROOT, "src", file), "utf8") }));
const imports = sources.flatMap(({ file, text }) =>
  Array.from(text.matchAll(/(?:from |import\()"([^"]+)"/g), ([, name]) => ({
    file,
    name,
    target: normalize(join(dirname(file), name)),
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

test("the model imports nothing", () => {
  expect(imports.filter(({ file, name }) => folderOf(file) === "model" && !name.startsWith("./"))).toEqual(
    [],
  );
});

test("importers, exporters and the context touch no files", () => {
  const pure = ["importers", "exporters", "context"];
  expect(
    imports.filter(
      ({ file, name }) => pure.includes(folderOf(file)) && /^node:(fs|child_process)/.test(name),
    ),
  ).toEqual([]);
});
