// Bundles the command into dist/cli. The library in dist/lib is tsc's output.
//
// Start-up time is a feature. turnlog's own code is one file whose modules run on first use. Each large
// dependency is a file of its own, so that a command does not even parse those that it never calls.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { version, dependencies } = JSON.parse(readFileSync(`${root}/package.json`, "utf8"));
const native = ["@photostructure/sqlite", "fs-native-extensions"];
// Every hook or search needs these, so they go in the main file and share its bytecode.
const inlined = ["msgpackr", "ignore"];
// This one is required from where it is installed, at the moment that it is needed.
const late = ["@pydantic/genai-prices"];
// These have exports of their own, so they come before the package that they are part of.
const parts = ["hono/cookie", "hono/streaming", "chrono-node/en"];
// Of chrono-node, only the English part is used.
const installed = [...parts, ...Object.keys(dependencies)].filter(
  (name) => ![...native, ...inlined, ...late].includes(name) && name !== "chrono-node",
);
/** These are shipped in the package, and not installed. Each is given as the module that takes what turnlog uses of it. */
const carried = {
  // Only the command uses it, and only for stdio. As a dependency it would bring two web frameworks to every install.
  "@modelcontextprotocol/sdk": ["server/index.js", "server/stdio.js", "types.js"]
    .map((path) => `export * from "@modelcontextprotocol/sdk/${path}";`)
    .join("\n"),
  // Only hooks use it, and only for a shell command that may be read-only, or that overlaps another.
  unbash: `export { parse } from "unbash";`,
  // The library uses this file too, by "imports" in package.json. As a dependency it would be two dozen packages
  // that are released almost daily, fail to install while a release is half published, and are leaving Node 20.
  "#s3": `export { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command, ListObjectVersionsCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";`,
  "#aws-config": `export { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from "@smithy/core/config";`,
};
const vendored = [...installed, ...Object.keys(carried)];
const vendorFile = (name) => `vendor/${name.replace(/\W+/g, "-").replace(/^-/, "")}`;

const shared = {
  absWorkingDir: root,
  outdir: "dist/cli",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  mainFields: ["module", "main"],
  supported: { "dynamic-import": false },
  // `pg` is an optional peer, which is required from where the user installed it.
  external: [...native, "pg"],
  logLevel: "warning",
};

const useVendorFiles = {
  name: "vendor",
  setup(plugin) {
    plugin.onResolve({ filter: /^[@#a-z]/ }, ({ path }) => {
      const name = vendored.find((name) => path === name || path.startsWith(`${name}/`));
      return name && { path: `./${vendorFile(name)}.cjs`, external: true };
    });
  },
};

// highlight.js's default export is an object, which only its CommonJS entry gives as all of its exports.
const ENTRIES = { "highlight.js": "./node_modules/highlight.js/lib/index.js" };
const entryOf = (name) => ENTRIES[name] ?? name;

/** Nobody installs these packages, so their licences travel beside their code. */
async function carry([name, contents]) {
  const outfile = `dist/cli/${vendorFile(name)}.cjs`;
  const stdin = { contents, resolveDir: root };
  const { metafile } = await build({
    ...shared,
    outdir: undefined,
    outfile,
    stdin,
    minify: true,
    metafile: true,
  });
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  const licences = [...new Set(folders)].sort().map((folder) => {
    const file = readdirSync(join(root, folder)).find((each) => /^licen[cs]e/i.test(each));
    const read = (path) => readFileSync(join(root, folder, path), "utf8");
    const text = file ? read(file) : JSON.parse(read("package.json")).license;
    return `${folder.replace(/.*node_modules\//, "")}\n\n${text}`;
  });
  writeFileSync(join(root, outfile.replace(/cjs$/, "LICENSES.txt")), licences.join("\n\n"));
}

const own = {
  ...shared,
  define: { TURNLOG_VERSION: JSON.stringify(version), "import.meta.url": "__filename" },
  plugins: [useVendorFiles],
  // Names stay, for stack traces. The rest is only more for every command to read.
  minifyWhitespace: true,
  lineLimit: 400,
};

rmSync(join(root, "dist"), { recursive: true, force: true });
await Promise.all([
  // bin/turnlog.js runs this file as a script, whose value is a function that takes what a module would be given.
  build({
    ...own,
    entryPoints: { turnlog: "src/cli/main.ts" },
    banner: { js: "(function (require, __filename) {" },
    footer: { js: "})" },
  }),
  ...Object.entries(carried).map(carry),
  build({ ...own, entryPoints: ["src/operations/import/index-worker.ts"] }),
  build({ ...own, entryPoints: ["src/catalog/weekly-check-process.ts"] }),
  build({
    ...shared,
    entryPoints: Object.fromEntries(installed.map((name) => [vendorFile(name), entryOf(name)])),
    minify: true,
    // An ES module's default import of a CommonJS file is all of its exports.
    footer: {
      js: 'if (typeof module.exports.default === "function" && typeof module.exports !== "function") module.exports = module.exports.default;',
    },
  }),
]);

// esbuild escapes all but regular expressions. bin/turnlog.js reads the file as one byte a character, which is faster.
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
const main = join(root, "dist/cli/turnlog.cjs");
writeFileSync(main, readFileSync(main, "utf8").replace(/[\u0080-\uffff]/g, escaped));
