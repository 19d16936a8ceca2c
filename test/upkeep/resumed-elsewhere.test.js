import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

test("delete finds what a session left in a project that it was only resumed in", async () => {
  const box = sandbox();
  const store = await box.open();
  await (await store.session("work")).close();
  mkdirSync(box.path("../other"));
  const session = await store.session("work", { workdir: "../other" });
  await session.append([
    { role: "user", content: "go" },
    { role: "tool", content: "output ".repeat(900) },
  ]);
  await session.compact();
  await session.close();
  const left = () =>
    ["artifacts", "handoffs"].flatMap((name) => readdirSync(box.path(`../other/.turnlog/${name}`)));
  expect(left()).toHaveLength(2);
  await store.delete("work");
  expect(left()).toEqual([]);
});

test("delete finds a handoff that was left in the current folder because the session's own was gone", () => {
  const box = sandbox();
  const cwd = box.path("../gone");
  mkdirSync(cwd);
  box.ok(["--append", "work"], { cwd, input: '{"role":"user","content":"go"}' });
  rmSync(cwd, { recursive: true });
  box.ok(["--compact", "work"]);
  expect(readdirSync(box.path(".turnlog/handoffs"))).toHaveLength(1);
  box.ok(["--delete-session", "work", "--yes"], { cwd: box.userHome });
  expect(readdirSync(box.path(".turnlog/handoffs"))).toEqual([]);
});
