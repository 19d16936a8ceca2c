import { EVERY_SESSION, PROJECT_OPTIONS, resolveFilter } from "../catalog/filter.js";
import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import type { DryRunOption, OptionsOf } from "../model/options.js";
import { checkOptions, DRY_RUN, DRY_RUN_ONLY, SESSION } from "../model/options.js";
import {
  addExperience,
  allExperiences,
  describeExperiences,
  type Experience,
  experienceRecords,
  experiencesOf,
} from "../workspaces/experiences.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { Deletion } from "./removal/deletion.js";

export const EXPERIENCE_OPTIONS = {
  session: SESSION.about("the session that it came from"),
  dryRun: DRY_RUN,
};
export type ExperienceOptions = OptionsOf<typeof EXPERIENCE_OPTIONS>;

export async function add(
  context: StoreContext,
  text: string,
  options: ExperienceOptions,
): Promise<Experience> {
  checkOptions("addExperience", EXPERIENCE_OPTIONS, options);
  const { session: reference, dryRun } = options;
  const session = reference === undefined ? undefined : await findSession(context, reference);
  const root = context.rootOf(session?.workdir ?? undefined);
  if (!session && !dryRun) await registerWorkspace(context.home, root);
  return addExperience(context.home, text, root, { sessionId: session?.id, dryRun });
}

export async function list(
  context: StoreContext,
  options: OptionsOf<typeof PROJECT_OPTIONS>,
): Promise<Experience[]> {
  checkOptions("experiences", PROJECT_OPTIONS, options);
  const { projects } = await resolveFilter(context, options, { ...EVERY_SESSION, allProjects: false });
  if (!projects) return allExperiences(context.home);
  const found = projects.flatMap(({ path }) => experiencesOf(context, path));
  return [...new Map(found.map((experience) => [experience.id, experience])).values()];
}

export async function forget(context: StoreContext, id: string, options: DryRunOption): Promise<Experience> {
  checkOptions("forgetExperience", DRY_RUN_ONLY, options);
  const { home } = context;
  const records = experienceRecords(home).filter((record) => record.id === id);
  const [experience] = describeExperiences(home, records);
  if (!experience)
    throw new TurnlogError("not_found", `There is no experience "${id}".`, { hint: "list-experiences" });
  if (options.dryRun) return experience;
  const deletion = new Deletion(home, false);
  await deletion.remove([], { forget: records });
  await deletion.finish();
  return experience;
}
