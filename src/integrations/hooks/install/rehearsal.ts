import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { OwnPaths } from "../../../api/paths.js";
import { TurnlogError } from "../../../model/errors.js";
import { makeFolder, temporaryIn } from "../../../storage/files.js";
import type { Launch } from "./command.js";

/**
 * Makes one checkpoint, with the command that the hooks will run and on the store's own disk. A hook
 * cannot say that it does not work, so this is the last chance to find out before an undo is needed.
 */
export function rehearse({ node, script }: Launch, paths: OwnPaths): void {
  const stage = temporaryIn(paths.staging);
  makeFolder(stage);
  try {
    const { status, stderr, error } = spawnSync(node, [script, "--write-file", "rehearsal"], {
      cwd: stage,
      env: { HOME: stage, USERPROFILE: stage, TURNLOG_HOME: join(stage, "store") },
      input: "",
      encoding: "utf8",
    });
    if (status === 0) return;
    const cause = error?.message ?? /^(?:turnlog|\w*Error): (.+)/m.exec(stderr)?.[1] ?? "it was stopped";
    throw new TurnlogError(
      "io",
      `No hooks were installed, because ${script} could not make a checkpoint in ${paths.root}: ${cause}\nTry another TURNLOG_HOME, or install turnlog again.`,
    );
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
