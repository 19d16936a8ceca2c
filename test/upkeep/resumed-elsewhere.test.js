import { mkdirSync, readdirSync } from "node:fs";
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
