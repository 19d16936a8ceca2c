/** Experiences: short lessons that belong to a project, and link to the session that they came from. */

import { randomBytes } from "node:crypto";
import { TurnlogError } from "../model/errors.js";
import { storedNames } from "../secrets/names.js";
import { findTranscript } from "../sessions/transcript.js";
import { BlobBatch, keepingBlobs, tryReadBlob } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";
import { recordFacts, type StoreRecord, storeRecords } from "../storage/store-log.js";
import type { Environment } from "./environment.js";
import { presentPath, readRegistry } from "./registry.js";
import { Repository } from "./repository.js";

const MAX_EXPERIENCE_CHARS = 2000;

export interface Experience {
  id: string;
  text: string;
  /** The root folder of the experience's project. */
  project: string;
  /** The session that the experience came from. Null if there was none, or it is not in the store. */
  sessionId: string | null;
  createdAt: string;
}

export type ExperienceRecord = Extract<StoreRecord, { type: "experience" }>;

/** Returns the experiences that have not been forgotten, oldest first. */
export function experienceRecords(home: Home): ExperienceRecord[] {
  const standing = new Map<string, ExperienceRecord>();
  for (const record of storeRecords(home)) {
    if (record.type === "experience") standing.set(record.id, record);
    if (record.type === "forgotten") standing.delete(record.id);
  }
  return [...standing.values()];
}

export function describeExperiences(home: Home, records: ExperienceRecord[]): Experience[] {
  const registry = readRegistry(home);
  return records.map(({ id, path, sessionId, blobs: [blob], time }) => {
    const bytes = tryReadBlob(home, blob);
    if (typeof bytes === "string") {
      const message = `${home.paths.blob(blob)} is ${bytes}. It held experience ${id}.`;
      home.warn({ code: "damage", message });
    }
    return {
      id,
      text: typeof bytes === "string" ? "" : bytes.toString(),
      project: presentPath(registry, path, time),
      sessionId: sessionId && findTranscript(home, sessionId) ? sessionId : null,
      createdAt: time,
    };
  });
}

export const allExperiences = (home: Home): Experience[] =>
  describeExperiences(home, experienceRecords(home));

/** Returns the experiences of the workspace at `root`, and of that folder in other clones and worktrees. */
export function experiencesOf(environment: Environment, root: string): Experience[] {
  const { home } = environment;
  const all = allExperiences(home);
  const stored = storedNames(home)(root);
  if (all.every(({ project }) => project === stored)) return all;
  const repository = Repository.of(environment, root);
  const prefix = repository.prefixOf(root);
  return all.filter(
    ({ project, createdAt }) =>
      project === stored || (prefix !== undefined && repository.prefixOf(project, createdAt) === prefix),
  );
}

export async function addExperience(
  home: Home,
  given: string,
  root: string,
  { sessionId, dryRun }: { sessionId?: string; dryRun?: boolean } = {},
): Promise<Experience> {
  const text = typeof given === "string" ? given.trim().toWellFormed() : "";
  if (text === "" || text.length > MAX_EXPERIENCE_CHARS) {
    throw new TurnlogError(
      "bad_usage",
      `An experience is a text of 1 to ${MAX_EXPERIENCE_CHARS} characters, since every handoff carries it.`,
    );
  }
  const id = randomBytes(4).toString("hex");
  if (dryRun)
    return { id, text, project: root, sessionId: sessionId ?? null, createdAt: home.now().toISOString() };
  await keepingBlobs(home, async () => {
    const batch = new BlobBatch(home);
    const blob = batch.add(Buffer.from(text));
    await batch.commit();
    const path = storedNames(home)(root);
    await recordFacts(home, () => [{ type: "experience", id, path, sessionId, blobs: [blob] }]);
  });
  return allExperiences(home).find((each) => each.id === id) as Experience;
}

export const forgetExperiences = (home: Home, records: ExperienceRecord[]): Promise<void> =>
  recordFacts(home, () => records.map(({ id }) => ({ type: "forgotten", id })));
