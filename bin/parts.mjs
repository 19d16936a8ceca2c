// Bundles turnlog's own code in parts. Loading costs by the number of functions in a file, run or not,
// so what must start fastest is kept apart from the rest. No module is in two parts.
//
// A part exports a table of the modules that others import from it. Such an import is written
// `require("./PART.cjs#MODULE")`, which bin/turnlog.js resolves.
import { dirname, join, relative, sep } from "node:path";
import { build } from "esbuild";

const MAIN = "src/cli/main.ts";

/** Each takes these modules and their static imports, but for those that an earlier part has. */
const PARTS = {
  core: [
    MAIN,
    "src/store/store.ts",
    "src/store/searching.ts",
    "src/cli/commands/list-sessions.ts",
    "src/cli/commands/search-sessions.ts",
  ],
  hook: ["src/cli/commands/hook.ts", "src/checkpoints/scan.ts"],
};

const survey = async (options) => (await build({ ...options, write: false, metafile: true })).metafile;

/** Gives each module's part, and the exports of those that are imported from outside theirs. */
async function divide(options) {
  const { inputs } = await survey({ ...options, entryPoints: [MAIN] });
  const importsOf = (module) => inputs[module].imports.filter(({ external }) => !external);
  const partOf = new Map();
  const take = (part, module) => {
    if (partOf.has(module)) return;
    partOf.set(module, part);
    for (const { path, kind } of importsOf(module)) if (kind === "import-statement") take(part, path);
  };
  for (const [part, modules] of Object.entries({ ...PARTS, rest: Object.keys(inputs) }))
    for (const module of modules) take(part, module);

  const crossing = [...partOf].flatMap(([module, part]) =>
    importsOf(module).flatMap(({ path }) => (partOf.get(path) === part ? [] : [path])),
  );
  const entryPoints = [...new Set([MAIN, ...crossing])];
  const { outputs } = await survey({ ...options, entryPoints, format: "esm", bundle: false, external: [] });
  const exportsOf = new Map(Object.values(outputs).map(({ entryPoint, exports }) => [entryPoint, exports]));
  return { partOf, exportsOf };
}

/** Gives the paths of the files that it wrote. */
export async function bundleParts(options) {
  const root = options.absWorkingDir;
  const { partOf, exportsOf } = await divide(options);

  const bundle = async (part) => {
    const setup = (plugin) => {
      plugin.onResolve({ filter: /^\..*\.js$/ }, ({ path, importer }) => {
        const file = join(dirname(importer), path.replace(/js$/, "ts"));
        const module = relative(root, file).replaceAll(sep, "/");
        const other = partOf.get(module);
        return other && other !== part ? { path: `./${other}.cjs#${module}`, external: true } : undefined;
      });
      // A plain object, made on first use. A module's own namespace is a getter for each name, made at start-up.
      plugin.onResolve({ filter: /^#/ }, ({ path }) => ({ path: path.slice(1), namespace: "exports" }));
      plugin.onLoad({ filter: /./, namespace: "exports" }, ({ path }) => {
        const names = exportsOf.get(path).join();
        return {
          contents: `import {${names}} from "./${path}"; module.exports = {${names}};`,
          resolveDir: root,
        };
      });
    };
    const rows = [...exportsOf.keys()]
      .filter((module) => partOf.get(module) === part)
      .map((module) => `"${module}": () => require("#${module}")`);
    const stdin = { contents: `"use strict"; module.exports = {${rows.join()}};` };
    const outfile = join(root, options.outdir, `${part}.cjs`);
    const plugins = [{ name: "parts", setup }, ...options.plugins];
    await build({ ...options, stdin, outdir: undefined, outfile, plugins });
    return outfile;
  };
  return Promise.all([...new Set(partOf.values())].map(bundle));
}
