/** Cuts the power at moments of a scene, and judges what each cut may leave. */
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { sha256 } from "../../../src/model/ids.ts";
import { judge } from "./oracle.js";
import { momentsOf, OUTCOMES, survivingTree, writeTree } from "./power.js";
import { randomFor, sample, trial } from "./scale.js";
import { stage } from "./stage.js";

/** Gives how many different states it judged. */
export async function cutPower(scene, bin) {
  const [staged, random] = [await stage(scene), randomFor(`power ${scene.name} ${scene.format}`)];
  const { box } = staged;
  const { status, stderr, reports } = await staged.play({ disk: "volatile-disk", bin });
  expect(status, stderr).toBe(0);
  const moments = momentsOf(reports);
  const cuts = moments.flatMap((moment) => Object.keys(OUTCOMES).map((outcome) => ({ moment, outcome })));
  // The harshest cut after the end is always among them: it is the one that shows a missing flush.
  const [harshest] = cuts.splice(-Object.keys(OUTCOMES).length, 1);

  const judged = new Set();
  for (const { moment, outcome } of [harshest, ...sample(random, cuts, 2)]) {
    const left = survivingTree(moment, OUTCOMES[outcome](random));
    const told = { stdout: moment.printed, finished: moment === moments.at(-1), staleIndex: true };
    const state = sha256(JSON.stringify([left, told]));
    if (judged.has(state)) continue;
    judged.add(state);
    box.clear();
    writeTree(box.root, left);
    // SQLite's flushes are not seen, so the index is taken to have lost all that the command did to it.
    const index = join(box.saved, "store/index.db");
    if (existsSync(index)) cpSync(index, join(box.home, "index.db"));
    await trial(`${outcome} left, at moment ${moments.indexOf(moment)}, ${moment.step}`, () =>
      judge(staged, told),
    );
  }
  return judged.size;
}
