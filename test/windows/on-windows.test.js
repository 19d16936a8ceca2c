// On Windows, this is all of `npm test`. The other folders' tests need a POSIX shell, modes and signals.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test.runIf(process.platform === "win32")(
  "the installed package passes this folder's tests",
  { timeout: 1_800_000 },
  () => {
    const runner = fileURLToPath(new URL("run.js", import.meta.url));
    expect(spawnSync(process.execPath, [runner], { stdio: "inherit" }).status).toBe(0);
  },
);
