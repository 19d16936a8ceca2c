// An undo that is tied to its preview, and one that names a list of checkpoints.
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

/** Three checkpoints each append a line to one file. */
async function appended() {
  const box = sandbox();
  box.write("a.txt", "0\n");
  const store = await box.open();
  for (const text of ["0\n1\n", "0\n1\n2\n", "0\n1\n2\n3\n"])
    await store.workspace().writeFile("a.txt", text);
  return { box, store, preview: (await store.workspace().undo({ dryRun: true })).preview };
}

test("simultaneous undos of one preview change the files once, and each says what happened", async () => {
  const { box, store, preview } = await appended();
  const results = await Promise.all([1, 2, 3].map(() => store.workspace().undo({ expect: preview })));
  expect(results.map(({ outcome, id, targets }) => [outcome, id, targets[0].id]).sort()).toEqual([
    ["done", 4, 3],
    ["repeated", 4, 3],
    ["repeated", 4, 3],
  ]);
  expect(box.json(["--undo", "--expect", preview]).outcome).toBe("repeated");
  expect(box.read("a.txt")).toBe("0\n1\n2\n");
});

test.each([
  ["a hand edit", ({ box }) => box.write("a.txt", "mine\n0\n1\n2\n3\n")],
  ["a newer write", ({ store }) => store.workspace().writeFile("b.txt", "new\n")],
  [
    "an undo and its redo",
    async ({ store, preview }) => {
      await store.workspace().undo({ expect: preview });
      await store.workspace().redo();
    },
  ],
])("a preview is refused after %s", async (_, meanwhile) => {
  const scene = await appended();
  const { box, store, preview } = scene;
  await meanwhile(scene);
  const before = box.read("a.txt");
  await expect(store.workspace().undo({ expect: preview })).rejects.toMatchObject({
    code: "conflict",
    details: { outcome: "stale" },
  });
  expect(box.run(["--undo", "--expect", preview]).status).toBe(3);
  expect(box.read("a.txt")).toBe(before);
});

test("a list of checkpoints is taken back alone, and a write to another file leaves its preview valid", async () => {
  const box = sandbox();
  const workspace = (await box.open()).workspace();
  for (const name of ["1", "2", "3", "4", "5"]) await workspace.writeFile(name, name);
  const { preview } = box.json(["--checkpoint", "revert", "1,3..4", "--dry-run"]);
  await workspace.writeFile("6", "6");
  const { files } = box.json(["--checkpoint", "revert", "1,3..4", "--expect", preview]);
  expect(files.map(({ path }) => path).sort()).toEqual(["1", "3", "4"]);
  await expect(workspace.revert([])).rejects.toMatchObject({ code: "bad_usage" });
  await expect(workspace.revert([{ from: 2 }, { from: 99 }])).rejects.toMatchObject({ code: "not_found" });
  expect(box.read("2")).toBe("2");
});
