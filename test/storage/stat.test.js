import { mkdirSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { sizesAndTimes } from "../../src/storage/stat.ts";
import { sandbox } from "../support/sandbox.js";

test("sizes and times are statSync's, and -1 for what is no file", () => {
  const box = sandbox();
  const files = [box.write("file", "12345"), box.write("old", ""), box.path("link")];
  utimesSync(files[1], 1e9, 1e9 + 0.123456);
  symlinkSync("file", files[2]);
  mkdirSync(box.path("folder"));
  symlinkSync("nowhere", box.path("dangling"));
  expect([...sizesAndTimes(`${box.cwd}/`, ["file", "old", "link", "folder", "dangling", "missing"])]).toEqual(
    [...files.flatMap((path) => [statSync(path).size, statSync(path).mtimeMs]), ...Array(6).fill(-1)],
  );
});

test("a list draws no warning from a Node that is asked for all of them", () => {
  const box = sandbox();
  box.append("work", [{ role: "user", content: "heron" }]);
  const { stdout, stderr } = box.run(["--list-sessions"], { env: { NODE_PENDING_DEPRECATION: "1" } });
  expect([stdout, stderr]).toEqual([expect.stringContaining("work"), ""]);
});
