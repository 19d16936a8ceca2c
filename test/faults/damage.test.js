import { expect, test } from "vitest";
import { FORMATS } from "../support/sandbox.js";
import { damage, TARGETS } from "./harness/damage.js";
import { FULL, tally } from "./harness/scale.js";

const TRIALS = FULL ? 40 : 2;
const count = tally();

// Only transcripts come in two formats.
const cases = Object.keys(TARGETS).flatMap((target) =>
  (target === "transcripts" ? FORMATS : [FORMATS[0]]).map((format) => [target, format]),
);

test.each(cases)(
  "flipped bits and zeroed ranges in %s are noticed, and can be mended (%s)",
  async (target, format) => {
    expect.hasAssertions();
    for (const outcome of await damage(target, format, TRIALS)) count(`harms to ${target}: ${outcome}`);
  },
);
