import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

test("the doctor names a ledger that was cut off by copying another store over this one", async () => {
  const box = sandbox();
  const other = join(box.root, "other");
  for (const home of [other, box.home]) {
    rmSync(box.path(".turnlog"), { recursive: true, force: true });
    await (await box.open({ home })).workspace().writeFile("a.txt", home);
  }
  const store = await box.open();
  expect((await store.doctor()).findings).toEqual([]);
  cpSync(other, box.home, { recursive: true });
  expect((await store.doctor()).findings).toMatchObject([
    { about: "ledger", message: expect.stringContaining("no project leads to") },
  ]);
});
