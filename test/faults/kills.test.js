import { expect, test } from "vitest";
import { judge, STACK_TRACE } from "./harness/oracle.js";
import { FULL, randomFor, sample, tally, trial } from "./harness/scale.js";
import { SCENES } from "./harness/scenes.js";
import { stage } from "./harness/stage.js";

const KILLS_A_SCENE = FULL ? 28 : 2;
const count = tally();
const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test.each(sample(randomFor("kills"), SCENES, 5))(
  "a kill during $name loses nothing that was acknowledged ($format)",
  async (scene) => {
    const [staged, random] = [await stage(scene), randomFor(`kills ${scene.name} ${scene.format}`)];
    for (let kills = 0; kills < KILLS_A_SCENE; ) {
      const [at, delay, share] = [random.below(staged.steps.length), random.next() * 2, random.next()];
      // A signal from outside lands anywhere, SQLite included, but hardly ever in the middle of a write.
      const outside = random.below(3) > 0;
      const onStep = (step, child) => step === at && pause(delay) && child.kill("SIGKILL");
      const how = outside ? `${delay.toFixed(2)} ms after` : "at";
      await trial(`killed ${how} step ${at}, ${staged.steps[at].step}`, async () => {
        const ended = await staged.play(outside ? { onStep } : { fault: "SIGKILL", at, share });
        expect(ended.stderr).not.toMatch(STACK_TRACE);
        // It outran the signal.
        if (ended.signal !== "SIGKILL") return expect(ended.status, ended.stderr).toBe(0);
        kills++;
        count("kills");
        count("kills sent from outside", Number(outside));
        count("kills that left the doctor something to mend", Number(await judge(staged, ended)));
      });
    }
  },
);
