import { findSession, type SessionFilter, toFilter } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import {
  addExperience,
  describeExperiences,
  type Experience,
  experienceRecords,
  experiencesOf,
} from "../experiences/experiences.js";
import { TurnlogError } from "../model/errors.js";
import type { DryRunOption } from "../sessions/preview.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { Deletion } from "./deletion.js";

export async function add(
  context: StoreContext,
  text: string,
  { session: reference, dryRun }: { session?: string } & DryRunOption,
): Promise<Experience> {
  const session = reference === undefined ? undefined : await findSession(context, reference);
  const root = context.rootOf(session?.workdir ?? undefined);
  if (!session && !dryRun) await registerWorkspace(context.home, root);
  return addExperience(context.home, text, root, { sessionId: session?.id, dryRun });
}

export async function list(
  context: StoreContext,
  scope: Pick<SessionFilter, "project" | "allProjects">,
): Promise<Experience[]> {
  const { project } = await toFilter(context, scope, { allProjects: false, roots: true });
  return experiencesOf(context.home, project?.path);
}

export async function forget(
  context: StoreContext,
  id: string,
  { dryRun }: DryRunOption = {},
): Promise<Experience> {
  const { home } = context;
  const records = experienceRecords(home).filter((record) => record.id === id);
  const [experience] = describeExperiences(home, records);
  if (!experience)
    throw new TurnlogError("not_found", `There is no experience "${id}".`, { hint: "list-experiences" });
  if (dryRun) return experience;
  const deletion = new Deletion(home, false);
  await deletion.remove([], { forget: records });
  await deletion.finish();
  return experience;
}
