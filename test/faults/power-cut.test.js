import { test } from "vitest";
import { cutPower } from "./harness/cuts.js";
import { FULL, tally } from "./harness/scale.js";
import { SCENES } from "./harness/scenes.js";

const count = tally();

// A cut is simulated by writing the files afresh, so a file that was being written in place is another one.
const scenes = SCENES.filter(({ arrange, format }) => !arrange && (FULL || format === "msgpack"));

test.each(scenes)("a power cut during $name loses nothing that was acknowledged ($format)", async (scene) => {
  count("states after a power cut", await cutPower(scene));
});
