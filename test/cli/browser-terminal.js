import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { BIN, needs, shellQuote, until } from "../support/sandbox.js";

export const turnlog = (...args) => [process.execPath, BIN, ...args].map(shellQuote).join(" ");

/**
 * Runs a line of shell in a real terminal: a tmux server of the test's own. Afterwards the terminal shows
 * the exit status, and whether its modes are as they were.
 */
export function terminal(box, line, { columns = 80, rows = 24, env = {} } = {}) {
  needs("tmux");
  const options = {
    cwd: box.cwd,
    env: { ...box.env, LANG: "C.UTF-8", SHELL: "/bin/sh", ...env },
    encoding: "utf8",
  };
  const server = ["-u", "-f", "/dev/null", "-S", join(box.root, "tmux")];
  const tmux = (...args) => {
    const { status, stdout, stderr, error } = spawnSync("tmux", [...server, ...args], options);
    if (status !== 0) throw error ?? new Error(`tmux ${args[0]}: ${stderr}`);
    return stdout;
  };
  const script = `before=$(stty -g); ${line}; status=$?
    [ "$before" = "$(stty -g)" ] && modes=kept || modes=changed; echo "exit $status, modes $modes"; exec cat`;
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "sh", "-c", script);
  onTestFinished(() => spawnSync("tmux", [...server, "kill-server"], options));

  const screen = () => tmux("capture-pane", "-p");
  const wait = async (test, what) => {
    let last;
    const look = () => {
      last = screen();
      return test(last);
    };
    await until(look, what).catch((error) => {
      throw new Error(`${error.message}\n${last}`);
    });
    return last;
  };
  const matches = (text, wanted) => (typeof wanted === "string" ? text.includes(wanted) : wanted.test(text));
  return {
    tmux,
    screen,
    /** Keys, as tmux names them. */
    press: (...keys) => tmux("send-keys", ...keys),
    type: (text) => tmux("send-keys", "-l", "--", text),
    enter: (text) => tmux("send-keys", "-l", "--", `${text}\r`),
    resize: (width, height) => tmux("resize-window", "-x", String(width), "-y", String(height)),
    state: (format) => tmux("display-message", "-p", format).trim(),
    /** Waits until the screen has all of these, and gives it. */
    sees: (...wanted) => wait((text) => wanted.every((each) => matches(text, each)), wanted.join(", ")),
    loses: (unwanted) => wait((text) => !matches(text, unwanted), `no ${unwanted}`),
  };
}
