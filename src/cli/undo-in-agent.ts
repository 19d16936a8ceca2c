/** Runs an undo that the user typed in an agent. It runs from a hook, outside the agent's sandbox. */
import { spawnSync } from "node:child_process";
import type { Env } from "../config/settings.js";
import type { UndoRequest } from "../integrations/hooks/handle.js";
import { clip } from "../model/text.js";

const REPLY_CHARS = 8000;

const TO_THE_MODEL = {
  done: "Files that it lists have changed on disk: read them again before you edit them, and do not make the changes again unless asked.",
  refused: "It did not go ahead. Do not try to undo anything yourself.",
};

/** Runs `--undo --turn` or `--redo` as a child process, and returns the JSON reply for the prompt hook. */
export function undoInAgent({ session, folder, words }: UndoRequest, event: string, env: Env): object {
  const command = words.includes("--redo") ? [] : ["--undo", "--turn"];
  const args = [process.argv[1] ?? "", ...command, "--session", session, "--plain", ...words];
  const run = spawnSync(process.execPath, args, {
    cwd: folder,
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    windowsHide: true,
  });
  const printed = () => clip(run.stdout, REPLY_CHARS / 2) + clip(run.stderr, REPLY_CHARS / 2);
  const said = run.error?.message ?? printed().trim();
  const advice = TO_THE_MODEL[run.status === 0 ? "done" : "refused"];
  const additionalContext = `The user ran turnlog's undo, which has finished and said:\n\n${said}\n\n${advice} Tell the user the outcome in one sentence, and do nothing else.`;
  return { systemMessage: said, hookSpecificOutput: { hookEventName: event, additionalContext } };
}
