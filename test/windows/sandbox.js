/** A throwaway Windows user, for tests that run on Windows Node against the installed package. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

export const PACKAGE = join(process.env.TURNLOG_INSTALLED_IN, "node_modules", "turnlog");
export const BIN = join(PACKAGE, "bin", "turnlog.js");
export const LIBRARY = pathToFileURL(join(PACKAGE, "dist", "lib", "index.js")).href;
export const TESTDATA = fileURLToPath(new URL("../../testdata", import.meta.url));
export const UNDER_WINE = process.env.TURNLOG_UNDER_WINE === "1";
/** Wine's own `powershell.exe` does nothing. */
export const POWERSHELL = UNDER_WINE
  ? join(dirname(process.execPath), "powershell", "pwsh.exe")
  : join(process.env.SystemRoot, "System32", "WindowsPowerShell", "v1.0", "powershell.exe");
const HUNG_MS = 120_000;

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

export const CLAUDE_SESSION = "7c1e0d52-3b8a-4f6e-9a14-5d2c8e7b0a31";

/** Gives Claude Code the sample session, moved to the sandbox's project. Returns the transcript's path. */
export function giveClaudeSession(box) {
  const sample = readFileSync(
    join(TESTDATA, "transcripts", "claude-code", `${CLAUDE_SESSION}.jsonl`),
    "utf8",
  );
  const folder = join(box.userHome, ".claude", "projects", box.cwd.replace(/[^a-zA-Z0-9]/g, "-"));
  const moved = sample.replace(/"cwd": ?"[^"]*"/g, () => `"cwd":${JSON.stringify(box.cwd)}`);
  return box.write(join(folder, `${CLAUDE_SESSION}.jsonl`), moved);
}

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
    Path: [
      dirname(process.execPath),
      join(SystemRoot, "system32"),
      join(userHome, "AppData", "Roaming", "npm"),
    ].join(";"),
    USERPROFILE: userHome,
    APPDATA: join(userHome, "AppData", "Roaming"),
    LOCALAPPDATA: join(userHome, "AppData", "Local"),
    TEMP: temporary,
    TZ: "UTC",
    POWERSHELL_TELEMETRY_OPTOUT: "1",
    POWERSHELL_UPDATECHECK: "Off",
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
    /** Runs a line of PowerShell, which under wine needs a console of its own. */
    powerShell: (line, options) =>
      box.exec(POWERSHELL, ["-NoProfile", "-NonInteractive", "-Command", line], {
        windowsHide: true,
        ...options,
      }),
    /** Makes `name` a command on the PATH, with the batch file that npm's own code writes for `target`. */
    async installCommand(name, target) {
      const npm = createRequire(join(dirname(process.execPath), "node_modules", "npm", "package.json"));
      await npm("cmd-shim")(target, join(env.APPDATA, "npm", name));
    },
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
