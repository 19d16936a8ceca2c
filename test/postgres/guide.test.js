// Follows docs/building/postgres.md from top to bottom, on the database that the page itself starts.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf } from "../docs/pages.js";
import { serverFolder, unprivileged } from "../support/postgres.js";
import { BIN, needs, ROOT, sandbox, shellQuote, until } from "../support/sandbox.js";

const PAGE = "docs/building/postgres.md";
const [starting, operating, moving, ...others] = blocksOf(PAGE, "sh");

/** Runs the page's commands that start a database, and returns the URL that they export. */
function startAsShown() {
  const cwd = serverFolder();
  const options = { cwd, ...unprivileged, env: { PATH: process.env.PATH }, encoding: "utf8" };
  onTestFinished(() => {
    spawnSync("pg_ctl", ["stop", "-D", "pgdata", "-m", "immediate"], options);
    rmSync(cwd, { recursive: true, force: true });
  });
  const { status, stdout, stderr } = spawnSync(
    "sh",
    ["-ec", `${starting}echo "$TURNLOG_DATABASE_URL"`],
    options,
  );
  expect(status, stderr).toBe(0);
  return stdout.trim().split("\n").at(-1);
}

test("the guide's examples and commands work", async () => {
  needs("postgres");
  const box = sandbox();
  box.append("mywork", [{ role: "user", content: "Fix the build" }]);
  box.env.TURNLOG_DATABASE_URL = startAsShown();
  mkdirSync(box.path("node_modules"));
  symlinkSync(ROOT, box.path("node_modules/turnlog"));
  const printed = blocksOf(PAGE, "js").map((code) =>
    box.exec(process.execPath, [box.write("example.mjs", code)]),
  );
  expect(printed).toMatchObject([
    { status: 0, stderr: "", stdout: "1\n" },
    { status: 0, stderr: "", stdout: "2\n" },
  ]);

  const turnlog = `${shellQuote(process.execPath)} ${shellQuote(BIN)}`;
  const script = (moving + operating)
    .replace("turnlog --serve", "exec $&")
    .replaceAll("turnlog --", `${turnlog} --`);
  const child = spawn("sh", ["-ec", script], {
    cwd: box.cwd,
    env: box.env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const closed = once(child, "close");
  let shown = "";
  child.stdout.on("data", (text) => (shown += text));
  await until(() => shown.includes("http://") || child.exitCode !== null);
  child.kill();
  await closed;
  expect(shown).toMatch(/mywork.*trip +user-12.*http:/s);
  expect(others).toEqual([]);
});
