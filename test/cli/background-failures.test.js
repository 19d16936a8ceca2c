/** A hook or an automatic push that failed is said by the next command that a person runs. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isHeld } from "../../src/storage/lock.ts";
import { agentSession, hook } from "../integrations/hooks/scene.js";
import { BIN, needs, sandbox, until } from "../support/sandbox.js";

const LIST = ["--list-sessions"];
const HOOK_FAILED = /The claude-code hooks failed .* may have no checkpoint/;
const PUSH_FAILED = /The automatic push of \S+ failed/;
const REMOVE = { tool_name: "Bash", tool_input: { command: "rm f" }, tool_use_id: "1" };

const markers = (box) =>
  readdirSync(join(box.home, "logs"))
    .filter((name) => name.startsWith("pushing-"))
    .map((name) => join(box.home, "logs", name));

function withAutomaticPush(remote, variables) {
  const box = sandbox({ TURNLOG_PASSPHRASE: "correct horse battery staple", ...variables });
  const configure = (more) =>
    box.write(join(box.home, "turnlog.json"), JSON.stringify({ remote: { auto: true, ...more } }));
  configure(remote(box));
  box.append("work", [{ role: "user", content: "one" }]);
  return { box, configure };
}

test("a hook's failure is said once in a pipe and once at a terminal, and never to a program", () => {
  const box = sandbox();
  const agent = agentSession(box);
  agent.prompt("Hello");
  expect(box.run(LIST).stderr).not.toMatch(HOOK_FAILED);
  hook(box, "claude-code", "not a payload");
  agent.prompt("Again");
  for (const args of [["--mcp"], ["--append", "work"], ["--completions", "sessions"], ["--push", "--auto"]])
    expect(box.run(args, { input: "" }).stderr).not.toMatch(HOOK_FAILED);

  const { status, stdout, stderr } = box.run([...LIST, "--json"]);
  expect([status, JSON.parse(stdout).total, stderr]).toEqual([0, 2, expect.stringMatching(HOOK_FAILED)]);
  expect(box.run(LIST).stderr).not.toMatch(HOOK_FAILED);
  expect(box.atTerminal(LIST).stdout).toMatch(HOOK_FAILED);
  expect(box.atTerminal(LIST).stdout).not.toMatch(HOOK_FAILED);
  expect(box.run(["--doctor"])).toMatchObject({ status: 1, stdout: expect.stringMatching(HOOK_FAILED) });

  hook(box, "claude-code", "not a payload");
  expect(box.run(LIST).stderr).toContain("hooks failed 2 times");
});

test("a hook that could write no byte is said, and undo does not say only that there is nothing to undo", () => {
  const box = sandbox();
  const agent = agentSession(box);
  box.write("f", "keep");
  agent.prompt("Hello");
  const input = JSON.stringify(agent.payload("PreToolUse", REMOVE));
  box.write("g", "new");
  const limited = ["-c", 'ulimit -f 0; exec "$@"', "sh", process.execPath, BIN, "--hook", "claude-code"];
  expect(box.exec("sh", limited, { input })).toMatchObject({ status: 0, stderr: "" });
  rmSync(box.path("f"));
  expect(box.run(LIST).stderr).toMatch(/hooks failed 1 time.*disk was probably full/);
  expect(box.run(["--undo"]).stderr).toMatch(/Nothing to undo.*hook failed at .* cannot be undone/s);
  agent.write("later", "text");
  expect(box.run(["--undo"]).stderr).not.toContain("hook failed");
});

test("a full disk keeps the cause of a hook's failure", ({ skip }) => {
  needs("mount");
  const box = sandbox();
  mkdirSync(box.home);
  if (box.exec("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", box.home]).status !== 0)
    skip("needs the right to mount");
  try {
    const agent = agentSession(box);
    agent.prompt("Hello");
    expect(() => writeFileSync(join(box.home, "fill"), Buffer.alloc(3e6))).toThrow(/ENOSPC/);
    agent.write("f", "text");
    expect(box.run(["--version"]).stderr).toMatch(/hooks failed .* No room to write/);
  } finally {
    box.exec("umount", [box.home]);
  }
});

test("a failed automatic push is said, and one that succeeds says nothing", async () => {
  const { box, configure } = withAutomaticPush(({ root }) => ({ url: join(root, "unplugged/backup") }));
  await until(() => markers(box).length === 0);
  expect(box.run(LIST).stderr).toMatch(PUSH_FAILED);
  expect(box.run(LIST).stderr).not.toMatch(PUSH_FAILED);
  configure({ url: join(box.root, "backup") });
  box.append("work", [{ role: "user", content: "two" }]);
  await until(() => markers(box).length === 0);
  expect(existsSync(join(box.root, "backup"))).toBe(true);
  expect(box.run(["--doctor"])).toMatchObject({ status: 0, stderr: "" });
});

test("an automatic push that cannot even read the settings is said", async () => {
  const { box, configure } = withAutomaticPush(({ root }) => ({ url: join(root, "backup") }));
  await until(() => markers(box).length === 0);
  configure({ url: 7 });
  agentSession(box).send("SessionEnd");
  await until(() => markers(box).length === 0);
  configure({ url: join(box.root, "backup") });
  expect(box.run(LIST).stderr).toMatch(/automatic push .* "remote.url" is wrong/);
});

test.each(["as Node starts", "while it waits for the remote"])(
  "an automatic push that is killed %s is said, and not while it runs",
  async (when) => {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on("error", () => {})));
    await new Promise((resolve) => silent.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => silent.close());
    const early = when === "as Node starts";
    const { box } = withAutomaticPush(
      (each) => {
        const preload = `if (process.argv.includes("--auto")) {
          require("fs").writeFileSync(${JSON.stringify(join(each.root, "pid"))}, process.pid + "\\n");
          if (${early}) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30000);
        }`;
        each.env.NODE_OPTIONS = `--require ${each.write("../preload.cjs", preload)}`;
        return { url: "s3://bucket/prefix", endpoint: `http://127.0.0.1:${silent.address().port}` };
      },
      { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "key", AWS_EC2_METADATA_DISABLED: "true" },
    );
    const pidFile = join(box.root, "pid");
    await until(() => existsSync(pidFile) && readFileSync(pidFile, "utf8").endsWith("\n"));
    if (!early) await until(() => sockets.length > 0);
    const whileRunning = box.run(LIST).stderr;
    process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
    expect(whileRunning).not.toMatch(PUSH_FAILED);
    await until(() => !isHeld(markers(box)[0]));
    expect(await (await box.open()).doctor()).toMatchObject({ findings: [{ about: "backup" }] });
    expect(box.run(LIST).stderr).toMatch(/automatic push .* stopped before it finished/);
    expect(box.run(LIST).stderr).not.toMatch(PUSH_FAILED);
    expect(box.run(["--doctor"]).stdout).toContain("stopped before it finished");
  },
);
