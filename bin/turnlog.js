#!/usr/bin/env node
// CommonJS, by the package.json beside this file: Node starts it sooner than an ES module.
//
// Compiling takes longer than most commands do, so V8's bytecode is kept beside the code, as Python
// keeps its own: there it is no easier to tamper with than the source. Each command has its own, holding
// just the functions that it ran. Where the folder cannot be written, the code is compiled every time.
const fs = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const folder = path.join(__dirname, "../dist/cli");
const cacheFolder = path.join(folder, "bytecode");
const command = process.argv.find((word) => /^--[a-z-]{1,24}$/.test(word)) ?? "";
const loaded = new Map();
const uncached = [];

function save(script, file, sourceLength) {
  try {
    fs.mkdirSync(cacheFolder, { recursive: true });
    fs.accessSync(cacheFolder, fs.constants.W_OK);
    const bytecode = script.createCachedData();
    // In a long and busy run, V8 lets go of nearly all of it.
    if (bytecode.length < sourceLength / 50) return;
    fs.writeFileSync(`${file}.${process.pid}`, bytecode, { flush: true });
    fs.renameSync(`${file}.${process.pid}`, file);
  } catch (error) {
    if (!error.syscall) throw error;
  }
}

/** Most commands import these and never call them. Each takes Node a few milliseconds to set up. */
const ON_FIRST_USE = ["node:crypto", "node:zlib"];

function load(name) {
  if (ON_FIRST_USE.includes(name))
    return new Proxy({}, { get: (used, key) => (used[key] ??= require(name)[key]) });
  if (!name.startsWith(".")) return require(name);
  // parts.mjs says what follows the #.
  const [file, module] = name.split("#");
  if (!loaded.has(file)) loaded.set(file, run(file));
  return module ? loaded.get(file)[module]() : loaded.get(file);
}

function run(name) {
  const filename = path.join(folder, name);
  const version = `${process.version}-${process.arch}-${fs.statSync(filename).mtimeMs}`;
  const cacheFile = path.join(cacheFolder, `${path.basename(name)}-${version}${command}`);
  const cachedData = fs.existsSync(cacheFile) ? fs.readFileSync(cacheFile) : undefined;
  const source = `(function (module, exports, require, __filename, __dirname) {${fs.readFileSync(filename, "utf8")}\n})`;
  const script = new Script(source, { filename, cachedData });
  if (!cachedData) uncached.push([script, cacheFile, source.length]);

  const module = { exports: {} };
  script.runInThisContext()(module, module.exports, load, filename, path.dirname(filename));
  return module.exports;
}

process.once("exit", (code) => {
  if (code === 0) for (const compiled of uncached) save(...compiled);
});
load("./core.cjs#src/cli/main.ts");
