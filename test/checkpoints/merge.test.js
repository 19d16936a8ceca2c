import { expect, test } from "vitest";
import { mergeBack } from "../../src/files/undo/merge.ts";
import { seeded } from "../support/random.js";
import { sandbox } from "../support/sandbox.js";

test.each([
  ["distinct lines", (_, index) => `line ${index}`],
  [
    "code, with its repeated braces and blank lines",
    (random, index) => random.pick(["}", "", `a(${index});`, `b(${index});`, `c(${index});`]),
  ],
])("clean merges of %s agree with git merge-file", (_, lineAt) => {
  const [box, random] = [sandbox(), seeded(3)];
  let fresh = 100;
  const edited = (lines) => {
    const copy = [...lines];
    for (let edits = 1 + random.below(3); edits > 0; edits--) {
      copy.splice(
        random.below(copy.length + 1),
        random.below(3),
        ...Array.from({ length: random.below(3) }, () => lineAt(random, fresh++)),
      );
    }
    return copy;
  };
  const outcomes = { clean: 0, conflict: 0, warier: 0, bolder: 0 };
  for (let round = 0; round < 400; round++) {
    const base = Array.from({ length: 40 }, (_, index) => lineAt(random, index));
    const ending = random.pick(["\n", "\n", ""]);
    const [now, after, before] = [edited(base), base, edited(base)].map((lines) =>
      Buffer.from(lines.join("\n") + ending),
    );
    const git = box.exec("git", [
      "merge-file",
      "-p",
      box.write("now", now),
      box.write("after", after),
      box.write("before", before),
    ]);
    const merged = mergeBack(after, now, before);
    const clean = !Array.isArray(merged);
    if (clean && git.status === 0) expect(merged.toString(), `round ${round}`).toBe(git.stdout);
    outcomes[clean === (git.status === 0) ? (clean ? "clean" : "conflict") : clean ? "bolder" : "warier"]++;
  }
  expect(outcomes.clean).toBeGreaterThan(200);
  expect(outcomes.conflict).toBeGreaterThan(40);
  expect(outcomes.bolder).toBe(0);
  expect(outcomes.warier).toBeLessThan(20);
});

test("files too unlike to align in time are a conflict, not a hang", () => {
  const lines = Array.from({ length: 30_000 }, (_, index) => `${index}\n`);
  const file = (each) => Buffer.from(each.join(""));
  expect(mergeBack(file(lines), file(lines.with(15_000, "mine\n")), file(lines.toReversed()))).toHaveLength(
    1,
  );
});
