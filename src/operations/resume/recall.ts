/** After an agent compacts its history, reminds it of the facts that its own summary most often loses. */

import { projectFacts } from "../../context/handoff.js";
import { extendRecap, withProjectFacts } from "../../context/window/recap.js";
import { replay } from "../../context/window/replay.js";
import type { Caller } from "../../files/hooks/events.js";
import { clip } from "../../model/text.js";
import { storedSource } from "../../sessions/record-source.js";
import { findTranscript } from "../../sessions/transcript.js";
import type { Environment } from "../../workspaces/environment.js";
import { importHooked } from "../import/hooked.js";

/** The length limit of each fact, in characters. Together they are about a thousand tokens. */
const ROOM = { prompt: 2000, files: 1000, failure: 600 };

export async function recallAfterCompaction(
  environment: Environment,
  { session, transcript, project }: Caller,
): Promise<string | undefined> {
  const { home } = environment;
  if (transcript) await importHooked(environment, transcript, true);
  if (!findTranscript(home, session)) return undefined;
  const policy = { keep: { turns: 1, toolStubs: 0 }, windowed: false };
  const { step, entries } = replay(storedSource(home, session), { policy, ignoringFrom: 0 });
  const { first, files, errors } = withProjectFacts(
    extendRecap(step.recap, entries),
    await projectFacts(environment, session, project),
  );
  const failure = errors.at(-1);
  const facts = [
    first && `The first prompt was:\n${clip(first.text, ROOM.prompt)}`,
    files.length > 0 &&
      `Files changed so far, newest first: ${clip(files.toReversed().join(", "), ROOM.files)}`,
    failure &&
      `The last call that failed, which may have been put right since: ${clip(failure, ROOM.failure)}`,
  ].filter(Boolean);
  if (facts.length === 0) return undefined;
  const opening = "<turnlog_recall>\nFrom before the compaction, as background:";
  return [opening, ...facts, "</turnlog_recall>"].join("\n\n");
}
