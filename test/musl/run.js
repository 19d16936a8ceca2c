// Runs the built command on musl, beside this machine's own Node.          npm run test:musl
//
// Debian, conda-forge and npm have no Node built for musl. So this starts the running Node, which must be an
// official Linux x64 build, under Debian's musl loader, with conda-forge's C++ library and glibc-symbols.c. The
// process then has musl as its only C library, and loads the native binaries that Node on Alpine would.
// Needs Debian's `musl` and `gcc`, and micromamba.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const CXX_LIBRARIES = ["libstdcxx=16.2.0", "libgcc=16.2.0"];
const LOADER = "/lib/ld-musl-x86_64.so.1";
const BIN = fileURLToPath(new URL("../../bin/turnlog.js", import.meta.url));
const LIBRARY = new URL("../../dist/lib/index.js", import.meta.url).href;
const GLIBC_SYMBOLS = fileURLToPath(new URL("glibc-symbols.c", import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), "turnlog-musl-"));
after(() => rmSync(scratch, { recursive: true, force: true }));

/** Returns the command that starts Node on musl. */
function installRuntime() {
  const run = (program, args) => execFileSync(program, args, { stdio: "inherit" });
  run("micromamba", [
    "create",
    "-y",
    "-q",
    "-p",
    join(scratch, "cxx"),
    "-c",
    "conda-forge",
    ...CXX_LIBRARIES,
  ]);
  const libraries = join(scratch, "cxx/lib");
  symlinkSync(LOADER, join(libraries, "ld-linux-x86-64.so.2"));
  const symbols = join(scratch, "symbols.so");
  run("gcc", ["-shared", "-fPIC", "-nostdlib", "-o", symbols, GLIBC_SYMBOLS]);
  return [LOADER, "--library-path", libraries, "--preload", symbols, process.execPath];
}

const RUNTIMES = { musl: installRuntime(), glibc: [process.execPath] };
const cwd = join(scratch, "project");
mkdirSync(cwd);
const env = { PATH: process.env.PATH, HOME: join(scratch, "home"), TURNLOG_HOME: join(scratch, "store") };

function exec(libc, args, input = "") {
  const [program, ...before] = RUNTIMES[libc];
  return spawnSync(program, [...before, ...args], { cwd, env, input, encoding: "utf8", timeout: 240_000 });
}

function turnlog(libc, args, input) {
  const { status, stdout, stderr } = exec(libc, [BIN, ...args], input);
  assert.deepEqual([status, stderr.includes("Cannot use")], [0, false], stderr);
  return stdout;
}

function script(name, source) {
  const path = join(scratch, `${name}.mjs`);
  writeFileSync(path, `import { openStore } from "${LIBRARY}";\nconst store = await openStore();\n${source}`);
  return path;
}

const message = (content) => `${JSON.stringify({ role: "user", content })}\n`;

test("the process has musl and both native binaries, and no glibc", () => {
  const source = `await store.session("maps");
    await store.reindex();
    console.log(process.getBuiltinModule("node:fs").readFileSync("/proc/self/maps", "utf8"));
    await store.close();`;
  const { stdout, stderr } = exec("musl", [script("maps", source)]);
  assert.match(stdout, /sqlite\.musl\.node/, stderr);
  assert.match(stdout, /fs-native-extensions\.node/);
  assert.doesNotMatch(stdout, /libc\.so\.6|glibc\.node/);
});

test("the command appends, searches, undoes and reindexes", () => {
  turnlog("musl", ["--append", "notes"], message("the heron stands"));
  assert.match(turnlog("musl", ["--search-sessions", "heron"]), /notes/);
  writeFileSync(join(cwd, "a.txt"), "before\n");
  turnlog("musl", ["--write-file", "a.txt"], "after\n");
  turnlog("musl", ["--undo"]);
  assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "before\n");
  turnlog("musl", ["--reindex"]);
  assert.match(turnlog("glibc", ["--search-sessions", "heron"]), /notes/);
  turnlog("musl", ["--doctor"]);
});

for (const [holder, rival] of [
  ["musl", "musl"],
  ["musl", "glibc"],
  ["glibc", "musl"],
]) {
  test(`a session that a writer on ${holder} holds is refused on ${rival}, until the writer is killed`, async (t) => {
    const source = `const session = await store.session("held");
      await session.append({ role: "user", content: "mine" });
      console.log("holding");
      setInterval(() => session, 1000);`;
    const [program, ...before] = RUNTIMES[holder];
    const writer = spawn(program, [...before, script("hold", source)], {
      cwd,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    t.after(() => writer.kill("SIGKILL"));
    const exited = once(writer, "exit");
    await Promise.race([once(writer.stdout, "data"), exited]);
    const refused = exec(rival, [BIN, "--append", "held"], message("theirs"));
    assert.match(refused.stderr, /is running/);
    writer.kill("SIGKILL");
    await exited;
    turnlog(rival, ["--append", "held"], message("theirs"));
  });
}
