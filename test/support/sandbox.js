import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, TestRunner } from "vitest";
import { openStore } from "../../src/index.ts";
import { has } from "./programs.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, "bin/turnlog.js");
export const LIBRARY = new URL("../../dist/lib/index.js", import.meta.url).href;
export const TESTDATA = join(ROOT, "testdata");
/** No test can time out while it waits for a program, so a program that never ends is stopped. */
const HUNG_MS = 300_000;
export const FORMATS = ["msgpack", "jsonl"];

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const shellQuote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** All that this process has read so far. Linux only. */
export const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);

/** Skips the rest of the running test unless the program is installed. */
export function needs(program) {
  if (!has(program)) TestRunner.getCurrentTest().context.skip(`needs ${program}`);
}

export async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

/** Waits for something that another process will do. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 30_000; !(await condition()); ) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for: ${what}`);
    await new Promise((wake) => setTimeout(wake, 10));
  }
}

/** The SHA-256 of each file under a folder, by relative path. */
export function hashes(folder, keep = () => true) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files.map((file) => join(file.parentPath, file.name)).filter(keep);
  return Object.fromEntries(
    paths.map((path) => [
      path.slice(folder.length + 1),
      createHash("sha256").update(readFileSync(path)).digest("hex"),
    ]),
  );
}

/** A throwaway home, store and project, which last as long as the test. Nothing of the real environment gets in. */
export function sandbox(variables = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "turnlog-test-")));
  const [userHome, home, cwd] = ["home", "store", "project"].map((name) => join(root, name));
  mkdirSync(userHome);
  mkdirSync(cwd);
  const env = {
    PATH: process.env.PATH,
    HOME: userHome,
    TURNLOG_HOME: home,
    TZ: "UTC",
    GIT_CONFIG_SYSTEM: join(ROOT, "test/support/gitconfig"),
    // No test may fetch the real table of prices.
    TURNLOG_PRICES_URL: join(TESTDATA, "prices.json"),
    ...variables,
  };
  const cleanups = [];
  onTestFinished(async () => {
    for (const cleanup of cleanups) await cleanup();
    rmSync(root, { recursive: true, force: true });
  });

  const settings = (options) => ({ cwd, ...options, env: { ...env, ...options.env } });
  const box = {
    root,
    userHome,
    home,
    cwd,
    env,
    /** What the stores that `open` gave have warned of. */
    warnings: [],

    path: (name) => resolve(cwd, name),
    read: (name, encoding = "utf8") => readFileSync(box.path(name), encoding),
    write(name, content) {
      mkdirSync(dirname(box.path(name)), { recursive: true });
      writeFileSync(box.path(name), content);
      return box.path(name);
    },

    async open(options = {}) {
      const onWarning = (warning) => box.warnings.push(warning);
      const store = await openStore({ durability: "process", onWarning, ...settings(options) });
      cleanups.push(() => store.close());
      return store;
    },

    /** Runs any program to its end. The test is skipped if that takes bash or `sed -i`, and it is missing. */
    exec(program, args, options = {}) {
      if (program === "bash") needs("bash");
      if (program === "sh" && args.some((script) => /\bsed -i /.test(script))) needs("sed -i");
      return spawnSync(program, args, {
        encoding: "utf8",
        maxBuffer: 2 ** 30,
        timeout: HUNG_MS,
        ...settings(options),
      });
    },
    run: (args, options) => box.exec(process.execPath, [BIN, ...args], options),
    /** Runs the command bound by the files' modes, even if the tests run as root. */
    runUnprivileged(args, options) {
      needs("setpriv");
      const [program, ...before] =
        process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : ["env"];
      return box.exec(program, [...before, process.execPath, BIN, ...args], options);
    },
    /** Runs the command, which must succeed, and gives its stdout. */
    ok(args, options) {
      const { status, stdout, stderr } = box.run(args, options);
      if (status !== 0) throw new Error(`turnlog ${args.join(" ")} exited with ${status}: ${stderr}`);
      return stdout;
    },
    json: (args, options) => JSON.parse(box.ok([...args, "--json"], options)),
    append: (name, messages, ...args) => box.ok(["--append", name, ...args], { input: jsonl(messages) }),
    /** Runs the command in a pseudo-terminal, typing `input`. Both of its streams come back as stdout. */
    atTerminal(args, options = {}) {
      needs("script");
      const command = [process.execPath, BIN, ...args].map(shellQuote).join(" ");
      return box.exec("script", ["-qec", command, "/dev/null"], { input: "", ...options });
    },

    /** Starts Node, and keeps what it prints in `out` and `err`. */
    spawn(args, options = {}) {
      const child = spawn(process.execPath, args, settings(options));
      const running = Object.assign(child, { out: "", err: "", ended: once(child, "close") });
      child.stdout
        .setEncoding("utf8")
        .on("data", (text) => Object.assign(running, { out: running.out + text }));
      child.stderr
        .setEncoding("utf8")
        .on("data", (text) => Object.assign(running, { err: running.err + text }));
      // A test that kills the child may still be writing to it.
      child.stdin.on("error", () => {});
      cleanups.push(() => child.kill("SIGKILL") && running.ended);
      return running;
    },
    start: (args, options) => box.spawn([BIN, ...args], options),
    /** Starts a program that uses the built library. `openStore` is in scope. */
    program: (source, options) =>
      box.spawn(["--input-type=module", "-e", `import { openStore } from "${LIBRARY}";\n${source}`], options),
  };
  return box;
}

/** Variables for tests that look inside a remote, or that make too many to wrap a key for each. */
export const PLAIN_REMOTES = { TURNLOG_CONFIG_CONTENT: '{"remote": {"encrypt": false}}' };
