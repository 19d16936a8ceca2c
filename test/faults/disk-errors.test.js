import { expect, test } from "vitest";
import { judge, STACK_TRACE } from "./harness/oracle.js";
import { randomFor, sample, tally, trial } from "./harness/scale.js";
import { SCENES } from "./harness/scenes.js";
import { stage } from "./harness/stage.js";

const count = tally();

async function expectHandled(staged, fault, cause) {
  const ended = await staged.play(fault);
  expect(ended.stderr).not.toMatch(STACK_TRACE);
  expect(ended.status, ended.stderr).toBeOneOf([0, 1]);
  if (ended.status === 1) expect(ended.stderr).toMatch(cause);
  await judge(staged, { ...ended, finished: ended.status === 0 && !staged.scene.mute });
}

test.each(sample(randomFor("disk errors"), SCENES, 4))(
  "a full or failing disk during $name is reported, and loses nothing ($format)",
  async (scene) => {
    const [staged, random] = [await stage(scene), randomFor(`disk ${scene.name} ${scene.format}`)];
    const faults = staged.steps.flatMap(({ kind, step }, at) =>
      (kind === "write" || kind === "flush" ? ["EIO", "ENOSPC"] : ["EIO"]).map((fault) => ({
        fault,
        at,
        step,
      })),
    );
    for (const { fault, at, step } of sample(random, faults, 3)) {
      // Most writes are cut short first.
      const share = random.below(4) > 0 ? random.next() : 0;
      await trial(`${fault} at step ${at}, ${step}`, () =>
        expectHandled(staged, { fault, at, share }, fault),
      );
      count(fault === "EIO" ? "I/O errors" : "full disks");
    }
    // The kernel's own refusal, which reaches SQLite too.
    for (const limit of sample(random, [1, 8, 72], 1)) {
      await trial(`files limited to ${limit} blocks`, () => expectHandled(staged, { limit }, "No room"));
      count("limits on the size of a file");
    }
  },
);
