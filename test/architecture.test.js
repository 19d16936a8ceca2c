import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize, sep } from "node:path";
import { expect, test } from "vitest";
import { AGENTS, loadReaders } from "../src/agents/registry.ts";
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
  Array.from(
    text.matchAll(/(?:(?:import|export) (type )?[^;]*?from |import\()"([^"]+)"/g),
    ([, type, name]) => ({
      typesOnly: type !== undefined,
      file,
      name,
      target: normalize(join(dirname(file), name)),
    }),
  ),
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

const isIn = (file, ...folders) => folders.some((folder) => file.startsWith(normalize(folder)));
const filesWith = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file);

test("readers, exporters and the projection touch no files", () => {
  const isPure = (file) =>
    (isIn(file, "exporters/", "projection/") &&
      !file.endsWith("summary-command.ts") &&
      !file.endsWith("handoff.ts")) ||
    /^agents.*reader\.ts$/.test(file);
  expect(imports.filter(({ file, name }) => isPure(file) && /^node:(fs|child_process)/.test(name))).toEqual(
    [],
  );
});

test("only sessions/ knows where a session's files are", () => {
  const files = filesWith(
    /\bpaths\.(sessions|transcript|meta|usage|importState|original|marks?)\b|\{[^{}]*\bsessions\b[^{}]*\} = \S*paths\b/,
  );
  expect(files.length).toBeGreaterThan(3);
  expect(files.filter((file) => !isIn(file, "sessions/"))).toEqual([]);
});

test("only catalog/ has SQL on the index", () => {
  const files = filesWith(/\bdb\.(all|column|exec|run|transaction)\b|\bsummariesWhere\(/);
  expect(files.length).toBeGreaterThan(3);
  // This one reads other programs' databases.
  expect(files.filter((file) => !isIn(file, "catalog/", "import/database.ts"))).toEqual([]);
});

test("the command and the integrations reach the store only through api/", () => {
  const open = [
    "cli/",
    "web/",
    "integrations/",
    "api/",
    "agents/",
    "exporters/",
    "projection/",
    "config/",
    "model/",
  ];
  const plumbing = [
    "storage/files",
    "storage/lines",
    "storage/lock",
    "storage/diagnostics",
    "storage/failures",
    "workspaces/root",
  ];
  const shared = [
    "tools/descriptions",
    "tools/dispatch",
    "tools/policy",
    "tools/server/cards",
    "checkpoints/hooks/events",
  ];
  const outer = imports.filter(
    ({ file, name, typesOnly }) =>
      isIn(file, "cli/", "web/", "integrations/") && name.startsWith(".") && !typesOnly,
  );
  expect(outer.filter(({ target }) => !isIn(target, ...open, ...plumbing, ...shared))).toEqual([]);
  expect(
    filesWith(/\.context\b|\{ context \}: Store\b/).filter((file) =>
      isIn(file, "cli/", "web/", "integrations/"),
    ),
  ).toEqual([]);
});

test("api/ does no file work", () => {
  expect(imports.filter(({ file, name }) => isIn(file, "api/") && name.startsWith("node:fs"))).toEqual([]);
});

test("each agent is one folder, reached through the registry", async () => {
  expect(
    imports.filter(({ file, target }) => /^agents\/.+\//.test(target) && !isIn(file, "agents/")),
  ).toEqual([]);
  const folders = readdirSync(join(ROOT, "src/agents")).filter((name) => !name.endsWith(".ts"));
  expect(AGENTS.map(({ id }) => id).sort()).toEqual(folders.sort());
  expect((await loadReaders()).map(({ source }) => source)).toEqual(AGENTS.map(({ id }) => id));
});
