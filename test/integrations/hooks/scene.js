/** An agent's side of the hooks, played in a sandbox. */
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { hashes, ROOT } from "../../support/sandbox.js";

export const projectFiles = (box) => hashes(box.cwd, (path) => !/\/\.(turnlog|git)\//.test(path));

/** The warnings and errors in turnlog's own log. */
export function logged(box) {
  const path = join(box.home, "logs/turnlog.jsonl");
  const lines = existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  return lines.map((line) => JSON.parse(line)).filter(({ level }) => level !== "info");
}

/** Oldest first. */
export const checkpointsOf = (box, options) =>
  box.json(["--checkpoint", "list"], options).checkpoints.toReversed();
export const pathsOf = (box, options) =>
  checkpointsOf(box, options).map(({ files }) => files.map(({ path }) => path));

/** Calls `--hook`, which must exit 0 in silence. */
export function hook(box, agent, payload, options = {}) {
  const input = typeof payload === "string" || Buffer.isBuffer(payload) ? payload : JSON.stringify(payload);
  const { status, stdout, stderr, error } = box.run(options.args ?? ["--hook", agent], { input, ...options });
  expect({ status, stdout, stderr, error }).toEqual({ status: 0, stdout: "", stderr: "", error: undefined });
}

/** A session of Claude Code or Codex, whose payloads have one shape. */
export function agentSession(box, agent = "claude-code", common = {}, options = {}) {
  let calls = 0;
  const payload = (hook_event_name, fields) => ({
    session_id: "11111111-2222-4333-8444-555555555555",
    cwd: box.cwd,
    permission_mode: "default",
    hook_event_name,
    ...common,
    ...fields,
  });
  const send = (name, fields) => hook(box, agent, payload(name, fields), options);
  return {
    payload,
    send,
    prompt: (prompt) => send("UserPromptSubmit", { prompt }),
    stop: (fields) => send("Stop", { stop_hook_active: false, ...fields }),
    /** Announces a call, and gives the function that reports its end. */
    begin(tool_name, tool_input, fields) {
      const call = { tool_name, tool_input, tool_use_id: `toolu_${++calls}`, ...fields };
      send("PreToolUse", call);
      return (name = "PostToolUse", more = {}) => send(name, { ...call, tool_response: {}, ...more });
    },
    write(name, content, fields) {
      const end = this.begin("Write", { file_path: box.path(name), content }, fields);
      box.write(name, content);
      end();
    },
    shell(command, fields) {
      const end = this.begin("Bash", { command }, fields);
      expect(box.exec("sh", ["-c", command], { cwd: fields?.cwd ?? box.cwd }).status).toBe(0);
      end();
    },
  };
}

/** turnlog as `npx` leaves it: in a cache, with its dependencies beside it. */
export function fromCache(box) {
  const cache = join(box.root, "npm-cache/_npx");
  const modules = join(cache, "0123abcd/node_modules");
  const root = join(modules, "turnlog");
  for (const path of ["package.json", "bin", "dist/cli"])
    cpSync(join(ROOT, path), join(root, path), {
      recursive: true,
      filter: (from) => !from.endsWith("bytecode"),
    });
  for (const name of ["@photostructure", "fs-native-extensions"])
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  return {
    root,
    ok(args) {
      const { status, stdout, stderr } = box.exec(process.execPath, [join(root, "bin/turnlog.js"), ...args]);
      expect(status, stderr).toBe(0);
      return stdout;
    },
    clear: () => rmSync(cache, { recursive: true }),
  };
}
