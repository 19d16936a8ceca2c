import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { judge } from "./harness/oracle.js";
import { sceneNamed } from "./harness/scenes.js";
import { stage } from "./harness/stage.js";

test("a session's mark is durable before its transcript grows, and a kill between the two loses nothing", async () => {
  const staged = await stage(sceneNamed("append"));
  const { box, steps } = staged;
  const at = (pattern) => steps.findIndex(({ step }) => pattern.test(step));
  const [marked, flushed, appended] = [
    /changed\/./,
    /^fsync.*changed$/,
    /^write.*sessions\/[^.]+\.(msgpack|jsonl)$/,
  ].map(at);
  expect(
    [marked >= 0, flushed > marked, appended > flushed],
    steps.map(({ step }) => step).join("\n"),
  ).toEqual([true, true, true]);

  for (let step = marked + 1; step <= appended; step++) {
    const ended = await staged.play({ fault: "SIGKILL", at: step, share: 0.5 });
    expect(ended.signal).toBe("SIGKILL");
    expect(readdirSync(join(box.home, "changed"))).not.toEqual([]);
    await judge(staged, ended);
  }
});
