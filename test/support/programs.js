/** Tests that need more than Node and git are skipped without it, unless TURNLOG_TEST_ALL is set. */
import { spawnSync } from "node:child_process";

const isInstalled = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;

const PROGRAMS = {
  bash: "completions, and the commands in the docs",
  zsh: "its completions, and hooks under it",
  fish: "its completions, and hooks under it",
  tmux: "the terminal browser",
  script: "prompts and colours at a terminal",
  setpriv: "file modes, when the tests run as root",
  chromium: "pages in a real browser",
  "firefox-esr": "the site in Firefox",
  weed: "pushing to a real S3 server, SeaweedFS",
  postgres: "the store in PostgreSQL",
  pgbouncer: "that store behind a pooler",
  age: "opening a backup without turnlog",
  lsof: "finding open files without /proc",
  "sed -i": "shell commands that edit a file in place, as the sed of macOS does not",
  "git 2.45": "repositories that use reftables",
};

const CHECKS = {
  // GNU's and BusyBox's take --version. The BSD sed does not, and its -i needs an argument.
  "sed -i": () => spawnSync("sed", ["--version"]).status === 0,
  "git 2.45": () => /ref-format/.test(spawnSync("git", ["init", "-h"], { encoding: "utf8" }).stdout),
  // Only util-linux's takes a command as the tests give it.
  script: () => spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0,
  setpriv: () => process.getuid() !== 0 || isInstalled("setpriv"),
};

const found = new Map();

export function has(program) {
  if (!found.has(program)) found.set(program, CHECKS[program]?.() ?? isInstalled(program));
  return found.get(program);
}

/** Says what will be skipped, or refuses to skip it. */
export function reportMissing() {
  if (process.platform === "win32") return;
  const missing = Object.entries(PROGRAMS).filter(([program]) => !has(program));
  if (missing.length === 0) return;
  const list = missing.map(([program, use]) => `\n  ${program}: ${use}`).join("");
  if (process.env.TURNLOG_TEST_ALL) throw new Error(`TURNLOG_TEST_ALL is set, and these are missing:${list}`);
  return () => console.warn(`These programs are missing, so any tests that need them were skipped:${list}\n`);
}
