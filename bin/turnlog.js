#!/usr/bin/env node
// CommonJS, by the package.json beside this file: Node starts it sooner than an ES module.
//
// Compiling takes longer than most commands do, so V8's bytecode is kept beside the code, as Python keeps
// its own. Each command has its own, holding just the functions that it ran. V8 does not check what it is
// given, so each file starts with a CRC-32 of the rest. One that is damaged, or missing, only costs time.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { Script } = require("node:vm");
const { crc32 } = require("node:zlib");

const command = process.argv.find((word) => /^--[a-z-]{1,24}$/.test(word)) ?? "";
const bundle = path.join(__dirname, "../dist/cli/turnlog.cjs");
const version = `${process.version}-${process.arch}-${fs.statSync(bundle).mtimeMs}`;
const cacheFile = path.join(path.dirname(bundle), "bytecode", version + command);

/** The package may be read-only, or another user's. */
function ifPermitted(work) {
  try {
    return work();
  } catch (error) {
    if (!error.syscall) throw error;
  }
}

function readBytecode() {
  const saved = fs.readFileSync(cacheFile);
  return saved.length > 4 && saved.readUInt32BE() === crc32(saved.subarray(4))
    ? saved.subarray(4)
    : undefined;
}

function saveBytecode(script) {
  fs.mkdirSync(path.dirname(cacheFile), { recursive: true });
  fs.accessSync(path.dirname(cacheFile), fs.constants.W_OK);
  const saved = Buffer.concat([Buffer.alloc(4), script.createCachedData()]);
  saved.writeUInt32BE(crc32(saved.subarray(4)));
  fs.writeFileSync(`${cacheFile}.${process.pid}`, saved);
  fs.renameSync(`${cacheFile}.${process.pid}`, cacheFile);
}

// In a busy run, such as a first sync, V8 lets go of bytecode. What is left would slow every later run.
const wasLight = () => process.cpuUsage().user < 1_000_000;

const cachedData = ifPermitted(readBytecode);
const script = new Script(fs.readFileSync(bundle, "latin1"), { filename: bundle, cachedData });
if (!cachedData || script.cachedDataRejected)
  process.once("exit", (code) => code === 0 && wasLight() && ifPermitted(() => saveBytecode(script)));
script.runInThisContext()(createRequire(bundle), bundle);
