// The turns and checkpoints that `details` puts behind each file and hunk.
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

test("a hunk has the turns that wrote it, even if others wrote equal lines or a person moved it", async () => {
  const box = sandbox();
  box.write("a.txt", Array.from({ length: 60 }, (_, n) => `line ${n + 1}\n`).join(""));
  const store = await box.open();
  const session = await store.session("work");
  async function turn(line, text) {
    await session.append({ role: "user", content: `Change ${line}` });
    await session.workspace.writeFile("a.txt", box.read("a.txt").replace(`${line}\n`, text));
  }
  await turn("line 50", "same\n");
  await turn("line 10", "same\n");
  box.write("a.txt", "by hand\n".repeat(20) + box.read("a.txt"));
  await turn("line 30", "draft\n");
  await turn("draft", "final\n");
  await turn("line 40", "undone\n");
  await session.workspace.undo();
  await turn("line 20", "");
  await session.close();

  const [{ details }] = (await store.changes({ session: "work", details: true })).files;
  expect(details.hunkTurns.map((turns) => turns.map(({ number }) => number))).toEqual([
    [2],
    [6],
    [3, 4],
    [1],
  ]);
  expect(details.checkpoints).toMatchObject([{ root: box.cwd, paths: ["a.txt"], ids: [1, 2, 3, 4, 7] }]);
});
