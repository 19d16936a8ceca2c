// npm run tour: the main job, on the samples in testdata/, in a store and a project that are thrown away.
import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "turnlog-tour-"));
const cwd = join(scratch, "project");
const { PATH, TERM, NO_COLOR } = process.env;
const env = { PATH, TERM, NO_COLOR, HOME: scratch, TURNLOG_HOME: join(scratch, "store") };

function turnlog(args, input) {
  console.log(`\n$ turnlog ${args.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`);
  const stdio = ["pipe", "inherit", "inherit"];
  const { status } = spawnSync(process.execPath, [here("../bin/turnlog.js"), ...args], {
    cwd,
    env,
    input,
    stdio,
  });
  if (status !== 0) throw new Error(`That ended with exit code ${status}.`);
}

try {
  mkdirSync(cwd);
  for (const agent of ["claude-code", "codex", "pi"]) {
    cpSync(here(`../testdata/transcripts/${agent}`), join(cwd, "transcripts", agent), { recursive: true });
  }
  turnlog(["--import-session", "transcripts"]);
  turnlog(["--list-sessions", "--all-projects"]);
  turnlog(["--search-sessions", "why did the deploy hang?"]);
  turnlog(["--search-sessions", "AccessToken"]);
  turnlog(["--rename-session", "7c1e0d52", "--as", "token-expiry"]);
  turnlog(["--export-session", "token-expiry", "--out", "backup"]);

  const config = join(cwd, "server.conf");
  writeFileSync(config, "port = 80\nworkers = 2\nlog = info\n");
  console.log("\n# An agent changes the port in server.conf.");
  turnlog(["--write-file", "server.conf"], "port = 8080\nworkers = 2\nlog = info\n");
  turnlog(["--checkpoint", "diff", "1"]);
  appendFileSync(config, "timeout = 30\n");
  console.log("\n# You add a timeout by hand, and then take back the agent's write.");
  turnlog(["--undo"]);
  console.log(`\n$ cat server.conf\n${readFileSync(config, "utf8")}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
