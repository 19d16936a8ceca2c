/** A throwaway Windows user, for tests that run on Windows Node against the installed package. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

export const PACKAGE = join(process.env.TURNLOG_INSTALLED_IN, "node_modules", "turnlog");
export const BIN = join(PACKAGE, "bin", "turnlog.js");
export const LIBRARY = pathToFileURL(join(PACKAGE, "dist", "lib", "index.js")).href;
export const TESTDATA = fileURLToPath(new URL("../../testdata", import.meta.url));
export const UNDER_WINE = process.env.TURNLOG_UNDER_WINE === "1";
const HUNG_MS = 240_000;

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

/** Waits for something that another process will do. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + HUNG_MS; !(await condition()); await sleep(50))
    if (Date.now() > deadline) throw new Error(`Gave up waiting for: ${what}`);
}

/** Makes the user's folders for the test `t`. The store is in its default place, and paths have spaces. */
export function sandbox(t, variables = {}) {
  const root = realpathSync.native(mkdtempSync(join(tmpdir(), "turnlog-")));
  const userHome = join(root, "Zoë O'Neil");
  const cwd = join(userHome, "my project");
  const temporary = join(userHome, "AppData", "Local", "Temp");
  for (const folder of [cwd, temporary]) mkdirSync(folder, { recursive: true });
  const { SystemRoot, ComSpec, PATHEXT } = process.env;
  const env = {
    SystemRoot,
    ComSpec,
    PATHEXT,
    Path: [dirname(process.execPath), join(SystemRoot, "system32")].join(";"),
    USERPROFILE: userHome,
    APPDATA: join(userHome, "AppData", "Roaming"),
    LOCALAPPDATA: join(userHome, "AppData", "Local"),
    TEMP: temporary,
    TZ: "UTC",
    ...variables,
  };
  const children = [];
  t.after(async () => {
    for (const child of children) child.kill();
    await Promise.all(children.map((child) => child.exited));
    await rm(root, { recursive: true, force: true, maxRetries: 10 });
  });

  const settings = (options = {}) => ({ cwd, ...options, env: { ...env, ...options.env } });
  const box = {
    root,
    userHome,
    home: join(env.LOCALAPPDATA, "turnlog"),
    cwd,
    env,
    path: (name) => resolve(cwd, name),
    read: (name, encoding = "utf8") => readFileSync(box.path(name), encoding),
    write(name, content) {
      mkdirSync(dirname(box.path(name)), { recursive: true });
      writeFileSync(box.path(name), content);
      return box.path(name);
    },

    /** Runs any program to its end. */
    exec: (program, args, options) =>
      spawnSync(program, args, { encoding: "utf8", timeout: HUNG_MS, ...settings(options) }),
    run: (args, options) => box.exec(process.execPath, [BIN, ...args], options),
    /** Runs the command, which must succeed, and returns its stdout. */
    ok(args, options) {
      const { status, stdout, stderr } = box.run(args, options);
      if (status !== 0) throw new Error(`turnlog ${args.join(" ")} exited with ${status}: ${stderr}`);
      return stdout;
    },
    json: (args, options) => JSON.parse(box.ok(["--json", ...args], options)),
    append: (name, messages) => box.ok(["--append", name], { input: jsonl(messages) }),

    /** Starts Node, and keeps what it prints in `out` and `err`. */
    spawn(args, options) {
      const child = spawn(process.execPath, args, settings(options));
      Object.assign(child, { out: "", err: "", exited: once(child, "exit"), ended: once(child, "close") });
      child.stdout.setEncoding("utf8").on("data", (text) => Object.assign(child, { out: child.out + text }));
      child.stderr.setEncoding("utf8").on("data", (text) => Object.assign(child, { err: child.err + text }));
      // A test that kills the child may still be writing to it.
      child.stdin.on("error", () => {});
      children.push(child);
      return child;
    },
    start: (args, options) => box.spawn([BIN, ...args], options),
    /** Starts a program that uses the installed library. `openStore` is in scope. */
    program: (source, options) =>
      box.spawn(["--input-type=module", "-e", `import { openStore } from "${LIBRARY}";\n${source}`], options),
  };
  return box;
}
