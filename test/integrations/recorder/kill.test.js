import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { killSession, runProgram } from "../../../src/index.ts";
import { sandbox, until } from "../../support/sandbox.js";

/** A program that holds the session "job", having run `first`. */
async function holder(box, first = "") {
  const child = box.program(`${first};
    const session = await (await openStore()).session("job");
    await session.append({ role: "user", content: "kept" });
    console.log(session.id);
    setInterval(() => {}, 1000);`);
  await until(() => child.out.includes("\n"));
  return Object.assign(child, { note: join(box.home, "running", child.out.trim()) });
}

/** A process that has nothing to do with the session, and answers for as long as it is unharmed. */
function bystander(box) {
  const child = box.spawn(["-e", "process.stdin.pipe(process.stdout)"]);
  const isUnharmed = async () => {
    child.stdin.write("here");
    await until(() => child.out === "here" || child.signalCode);
    return child.out === "here";
  };
  return { pid: child.pid, isUnharmed };
}

const isAlive = (pid) =>
  process.platform === "linux"
    ? existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
    : /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);

test("stops a recorded program, and keeps its log and its checkpoint", async () => {
  const box = sandbox();
  const running = box.start([
    "--run",
    "--session",
    "job",
    "--",
    "sh",
    "-c",
    "touch made; echo ready; exec cat",
  ]);
  await until(() => running.out.includes("ready"));
  expect(box.json(["--kill-session", "job"])).toMatchObject({
    pid: running.pid,
    session: { status: "killed" },
  });
  expect((await running.ended)[0]).toBe(143);
  expect(box.ok(["--session-log", "job"])).toContain("\n  ready\n");
  expect(box.json(["--checkpoint", "list"]).checkpoints).toMatchObject([
    { unconfirmed: false, files: [{ path: "made" }] },
  ]);
});

test("a host that records through the library lives on, while its program's stubborn children do not", async () => {
  const store = await sandbox().open();
  let printed = "";
  const ran = runProgram(store, ["sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"], {
    session: "job",
    graceMs: 50,
    onOutput(bytes) {
      printed += bytes;
    },
  });
  await until(() => printed.includes("\n"));
  await killSession(store, "job");
  expect(await ran).toMatchObject({ exitCode: 137, session: { status: "killed" } });
  await until(() => !isAlive(Number(printed)));
});

test.each([
  ["SIGTERM", "", undefined],
  ["SIGKILL", 'process.on("SIGTERM", () => {})', 50],
])("any other writer is ended by %s, and its session says so", async (signal, first, graceMs) => {
  const box = sandbox();
  const child = await holder(box, first);
  const { session } = await killSession(await box.open(), "job", { graceMs });
  expect(session).toMatchObject({ status: "killed", messages: 1 });
  expect((await child.ended)[1]).toBe(signal);
});

test("a crashed writer's note is reported as stale, though its pid now belongs to another", async () => {
  const box = sandbox();
  const [child, other] = [await holder(box), bystander(box)];
  child.kill("SIGKILL");
  await child.ended;
  writeFileSync(child.note, JSON.stringify({ pid: other.pid, host: hostname() }));
  expect(box.run(["--kill-session", "job"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("orphaned"),
  });
  expect(await other.isUnharmed()).toBe(true);
  expect(box.json(["--inspect-session", "job"]).status).toBe("orphaned");
});

test.each([
  ["another pid namespace", hostname(), "container"],
  ["another host", "elsewhere", "on elsewhere"],
])("a pid from %s is not taken for one here", async (_, host, advice) => {
  const box = sandbox();
  const [child, other] = [await holder(box), bystander(box)];
  writeFileSync(child.note, JSON.stringify({ pid: other.pid, host }));
  expect(box.run(["--kill-session", "job"])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(advice),
  });
  expect(await other.isUnharmed()).toBe(true);
});

test("a caller does not kill itself", async () => {
  const box = sandbox();
  const child = box.program(`
    const { killSession } = await import(${JSON.stringify(new URL("../../../dist/lib/index.js", import.meta.url))});
    const store = await openStore();
    await store.session("job");
    await killSession(store, "job").catch((error) => console.log(error.message));`);
  expect([(await child.ended)[0], child.out]).toEqual([0, expect.stringContaining("Close the session")]);
});
