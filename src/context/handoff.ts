/** A handoff for a reader outside the session: another agent, or a person. Nothing here writes. */

import { existsSync } from "node:fs";
import { TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import type { Environment } from "../workspaces/environment.js";
import { experiencesOf } from "../workspaces/experiences.js";
import { handoffFile } from "./compaction.js";
import type { Blobs } from "./media.js";
import { storedSource } from "./record-source.js";
import { roomFor } from "./window/digest.js";
import type { ProjectFacts } from "./window/recap.js";
import { policyOf, replay } from "./window/replay.js";
import type { Window } from "./window/window.js";

const CHECKPOINTS_READ = 200;

/** The project's experiences, and what the session wrote there. The ledger also knows what shell commands changed. */
export async function projectFacts(
  environment: Environment,
  id: string,
  workdir: string,
): Promise<ProjectFacts> {
  const root = environment.rootOf(workdir);
  const experiences = experiencesOf(environment.home, root).flatMap(({ text }) => text || []);
  if (!existsSync(workdir)) return { experiences };
  const { checkoutOf: siteOf } = await import("../files/scope.js");
  const { listCheckpoints } = await import("../files/checkpoints.js");
  const { checkpoints } = await listCheckpoints(await siteOf({ context: environment, root }), {
    session: id,
    limit: CHECKPOINTS_READ,
  });
  const standing = checkpoints.filter(({ action, undone }) => action === "write" && !undone);
  return { experiences, files: standing.reverse().flatMap(({ files }) => files.map(({ path }) => path)) };
}

export interface WholeHistory {
  /** Every message, as if there had been no compaction. Long output is an envelope. */
  window: Window;
  /** What the newest compaction's summary said. */
  prose?: string;
  blobs: Blobs;
}

export async function wholeHistory(environment: Environment, summary: Summary): Promise<WholeHistory> {
  const source = storedSource(environment.home, summary.id);
  const policy = {
    ...policyOf(await environment.storedSettings(summary)),
    windowed: false,
    budget: undefined,
  };
  return {
    blobs: source.blobs,
    window: replay(source, { policy, ignoringFrom: 0 }),
    prose: replay(source, { policy }).step.recap.prose,
  };
}

/** It stands in for the messages before `from`, by default all. */
export async function portableHandoff(
  environment: Environment,
  { id, workdir }: Summary,
  { window, prose }: WholeHistory,
  from?: number,
): Promise<string> {
  if (window.entries.length === 0)
    throw new TurnlogError("not_found", `Session ${id} has no messages to hand off.`);
  const facts = workdir === null ? {} : await projectFacts(environment, id, workdir);
  return handoffFile(window, { ...facts, prose, room: roomFor(), from: from ?? window.last + 1 }, id);
}
