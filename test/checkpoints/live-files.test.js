import { existsSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { writersFromLsof } from "../../src/files/undo/live-files.ts";
import { has } from "../support/programs.js";
import { project } from "../support/project.js";
import { logWriter, rowsIn, sqliteWriter } from "../support/writers.js";

const FILES = { "app.js": "one\n", ".gitignore": "dev.db*\n*.log\n.env\n" };

test.each([
  ["wal", []],
  ["wal", ["--force"]],
  ["delete", ["--force"]],
])("a running database in %s mode loses no row to --undo %j", async (mode, flags) => {
  const box = await project(FILES);
  const database = await sqliteWriter(box, "dev.db", mode);
  await database.send("before");
  await box.workspace.capture(async () => {
    box.write("app.js", "two\n");
    await database.send("during");
  });
  const { status, stderr } = box.run(["--undo", ...flags]);
  expect([status, box.read("app.js")]).toEqual([0, "one\n"]);
  expect(stderr).toMatch(/dev\.db\S* was left as it is: .* has it open for writing/);
  await database.send("after");
  await database.kill();
  expect(rowsIn(box, "dev.db")).toEqual(["before", "during", "after"]);
});

test("a journal that a killed program left is not parted from its database", async () => {
  const box = await project(FILES);
  const database = await sqliteWriter(box, "dev.db");
  await box.workspace.capture(async () => {
    box.write("app.js", "two\n");
    await database.send("committed");
  });
  await database.kill();
  expect(box.run(["--undo"]).stderr).toContain("it is the journal of the database dev.db");
  expect(rowsIn(box, "dev.db")).toEqual(["committed"]);
});

test("a deleted database comes back with its journal, and an overwritten .env comes back", async () => {
  const box = await project({ ...FILES, ".env": "KEY=mine\n" });
  const database = await sqliteWriter(box, "dev.db");
  await database.send("only in the journal");
  await database.kill();
  await box.shell("rm dev.db*; echo KEY=example > .env");
  box.ok(["--undo"]);
  expect([rowsIn(box, "dev.db"), box.read(".env")]).toEqual([["only in the journal"], "KEY=mine\n"]);
});

test("a command during which only a server's log grew is passed over, for the edit before it", async () => {
  const box = await project(FILES);
  const log = await logWriter(box, "dev.log");
  await box.workspace.writeFile("app.js", "two\n");
  await box.workspace.capture(() => log.send("GET /"));
  await log.send("GET /again");
  box.ok(["--undo"]);
  await log.send("GET /later");
  expect([box.read("app.js"), box.read("dev.log")]).toEqual(["one\n", "GET /\nGET /again\nGET /later\n"]);
});

test("an ignored file that has changed again is left and named, and blocks nothing", async () => {
  const box = await project({ ...FILES, "build.log": "1\n" });
  await box.shell("echo two > app.js; echo 2 >> build.log");
  box.write("build.log", "1\n2\n3\n");
  expect(await box.workspace.undo()).toMatchObject({
    outcome: "done",
    skipped: [{ path: "build.log", cause: "changed-again" }],
  });
  expect([box.read("app.js"), box.read("build.log")]).toEqual(["one\n", "1\n2\n3\n"]);
});

test("what a command made while it removed something uncaptured may be the only copy, and stays", async () => {
  const box = await project({ ".gitignore": "data/\n", "data/results.csv": "1,2\n", "app.js": "one\n" });
  await box.shell("tar cf data.tar data; rm -r data; echo two > app.js");
  expect(await box.workspace.undo()).toMatchObject({
    skipped: expect.arrayContaining([expect.objectContaining({ path: "data.tar", cause: "only-copy" })]),
  });
  expect([box.read("app.js"), existsSync(box.path("data.tar"))]).toEqual(["one\n", true]);
});

test.runIf(has("lsof"))("lsof finds a writer where there is no /proc", async () => {
  const box = await project({ "read.txt": "" });
  await logWriter(box, "dev.log");
  const [writers, { ino, dev }] = [writersFromLsof(), statSync(box.path("dev.log"))];
  expect(writers.get(ino)).toEqual({ device: dev, program: expect.stringMatching(/\(process \d+\)$/) });
  expect(writers.has(statSync(box.path("read.txt")).ino)).toBe(false);
});
