import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { BIN, FORMATS, sandbox } from "../support/sandbox.js";
import { FULL } from "./harness/scale.js";

/** The full size is past the longest string that V8 can make. */
const [MEGABYTES, HEAP_MB, RECORD_MB] = FULL ? [1024, 256, 18] : [64, 48, 2];

test.each(FULL ? FORMATS : [FORMATS[0]])(
  "a session larger than the heap resumes, even without its sidecars (%s)",
  async (format) => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const session = await (await box.open()).session("long");
    const say = (role, megabytes) =>
      session.append({ role, content: "word ".repeat((megabytes * 2 ** 20) / 5 + 1) });
    for (let turn = 0; turn < MEGABYTES * 2; turn++) {
      await session.append({ role: "user", content: `prompt ${turn}` });
      await say("assistant", turn === 9 ? RECORD_MB : 0.5);
    }
    await session.close();
    expect(statSync(session.summary().transcript).size).toBeGreaterThan(MEGABYTES * 2 ** 20);
    box.exec("sh", ["-c", "rm ../store/sessions/*.meta.json"]);

    const run = (args, input) =>
      box.exec(process.execPath, [`--max-old-space-size=${HEAP_MB}`, BIN, ...args], { input });
    expect(run(["--append", "long"], '{"role":"user","content":"still here?"}')).toMatchObject({ status: 0 });
    const { stdout, stderr } = run(["--project-session", "long", "--to", "anthropic"]);
    expect([stderr, JSON.parse(stdout).messages.at(-1).content]).toEqual(["", "still here?"]);
  },
);
