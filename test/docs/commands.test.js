// Each page's turnlog commands are run as typed, in order, where a reader might be standing.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { has } from "../support/programs.js";
import { BIN, needs, ROOT, sandbox, shellQuote, TESTDATA, until } from "../support/sandbox.js";
import { blocksOf, PAGES_ON_DISK } from "./pages.js";

const commandsOf = (page) =>
  blocksOf(page, "sh")
    .flatMap((block) => block.replaceAll("\\\n", "").split("\n"))
    .map((line) => line.replace(/ +#.*/, ""))
    .filter((line) => /^(source <\()?turnlog\b/.test(line));

async function scene() {
  const box = sandbox({ TURNLOG_PASSPHRASE: "typed at the first push" });
  box.env.PATH = `${box.path("../bin")}:${box.env.PATH}`;
  const script = (name, body) => chmodSync(box.write(`../bin/${name}`, `#!/bin/sh\n${body}\n`), 0o755);
  script("turnlog", `exec ${shellQuote(process.execPath)} ${shellQuote(BIN)} "$@"`);
  script("aider", "echo changed > PLAN.md; echo ready; exec sleep 600");
  script("python3", "echo '>>>'; exec cat");
  const samples = join(TESTDATA, "transcripts");
  cpSync(join(samples, "claude-code"), join(box.userHome, ".claude/projects/shop"), { recursive: true });
  cpSync(join(samples, "swe-agent/leap-year.traj"), box.path("run.traj"));
  mkdirSync(join(box.userHome, ".config/fish/completions"), { recursive: true });
  const turns = [1, 2, 3].flatMap((n) => [
    { role: "user", content: `Task ${n}` },
    { role: "assistant", content: `Done with ${n}` },
  ]);
  box.append("mywork", turns);
  box.ok(["--write-file", "PLAN.md", "--session", "mywork"], { input: "The plan\n" });
  const store = await box.open({ env: { TURNLOG_CONFIG_CONTENT: '{"continuity": true}' } });
  const note = { action: "write_file", name: "handoff/ci.md", content: "Restart it.", expected_revision: 0 };
  await (await store.session("mywork")).tools().call("notes", note);
  await store.close();
  return box;
}

/** What a reader would put their own in place of. */
const STAND_INS = {
  "7be41d09": (box) => {
    const input = JSON.stringify({ role: "user", content: "DB_PASSWORD=swordfish" });
    box.ok(["--append", "leaky"], { input });
    return box.json(["--scan-secrets", "leaky"]).secrets[0].id;
  },
  "3f9a01c2": (box) => box.json(["--list-experiences"]).experiences[0].id,
  "/old/path /new/path": (box) => {
    box.write("../old/.git/HEAD", "");
    box.ok(["--session", "moved"], { cwd: box.path("../old") });
    renameSync(box.path("../old"), box.path("../new"));
    return "../old ../new";
  },
};

/** Starts what would run for ever in another terminal, and waits until it has something to show. */
async function leaveRunning(box, command) {
  const child = spawn("bash", ["-c", command.replace(/ &$/, "")], {
    cwd: box.cwd,
    env: box.env,
    detached: true,
  });
  let [shown, errors] = [false, ""];
  child.stdout.on("data", () => (shown = true));
  child.stderr.on("data", (text) => (errors += text));
  // It records its end in the store, which must not be removed meanwhile.
  const closed = once(child, "close");
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
    await closed;
  });
  await until(() => shown || child.exitCode !== null, command);
  expect(child.exitCode, `${command}\n${errors}`).toBe(null);
}

test.each(PAGES_ON_DISK.filter((page) => commandsOf(page).length > 0))(
  "the commands in %s work",
  async (page) => {
    needs("bash");
    const box = await scene();
    if (page.endsWith("commits.md")) {
      const script = `git init -b main; git config user.name Dev; git config user.email dev@example.com
      git commit --allow-empty -m Start; git checkout -b plan; git add PLAN.md; git commit -m Plan`;
      expect(box.exec("sh", ["-ec", script]).status).toBe(0);
    }
    for (let command of commandsOf(page)) {
      for (const [text, own] of Object.entries(STAND_INS)) command = command.replace(text, () => own(box));
      if (/--(watch|follow|run|attach)\b/.test(command)) await leaveRunning(box, command);
      else {
        const zsh = command.includes("zsh");
        if (zsh && !has("zsh")) continue;
        const { status, stderr } = box.exec(zsh ? "zsh" : "bash", [
          "-c",
          zsh ? `autoload compinit; compinit -u; ${command}` : command,
        ]);
        expect(status, `${command}\n${stderr}`).toBe(0);
      }
    }
  },
);

test("the README's output is the tour's, which ends with the agent's edit gone and the person's kept", () => {
  const { status, stdout } = sandbox().exec(process.execPath, [join(ROOT, "docs/tour.mjs")]);
  expect(status).toBe(0);
  const [shown] = blocksOf("README.md", "console");
  // The time of day is local.
  const timeless = (text) => text.replace(/\d{4}-\d\d-\d\d \d\d:\d\d/g, "");
  for (const part of shown.split("\n\n")) expect(timeless(stdout)).toContain(timeless(part));
  expect(stdout).toContain("port = 80\nworkers = 2\nlog = info\ntimeout = 30\n");
});
