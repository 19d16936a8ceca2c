import { PROJECT_OPTIONS } from "../../catalog/filter.js";
import { localTime } from "../../model/figures.js";
import { DRY_RUN_ONLY } from "../../model/options.js";
import { EXPERIENCE_OPTIONS } from "../../operations/experiences.js";
import type { Experience } from "../../workspaces/experiences.js";
import { defineCommand, reportChange } from "../command.js";
import { type Column, printTable } from "../print/table.js";

export const addExperience = defineCommand({
  operand: "TEXT",
  about: "keep a short lesson for this project's later handoffs",
  options: EXPERIENCE_OPTIONS,
  async run(invocation) {
    const added = await (await invocation.store()).addExperience(invocation.operand, invocation.options);
    const what = `to ${added.project}.`;
    reportChange(
      invocation,
      added,
      `Added experience ${added.id} ${what}`,
      `Would add an experience ${what}`,
    );
  },
});

export const forgetExperience = defineCommand({
  operand: "ID",
  about: "remove a lesson",
  options: DRY_RUN_ONLY,
  async run(invocation) {
    const { operand, options, store } = invocation;
    const forgotten = await (await store()).forgetExperience(operand, options);
    const what = `experience ${operand}`;
    reportChange(invocation, forgotten, `Forgot ${what}.`, `Would forget ${what}.`);
  },
});

export const listExperiences = defineCommand({
  about: "list this project's lessons",
  options: {
    allProjects: PROJECT_OPTIONS.allProjects.about("the lessons of every project"),
    project: PROJECT_OPTIONS.project.about("the lessons of that project"),
  },
  async run({ options, out, store }) {
    const experiences = await (await store()).experiences(options);
    if (out.json) return out.value({ experiences });
    if (experiences.length === 0) return out.note("No experiences. Add one with --add-experience TEXT.");
    const columns: Column<Experience>[] = [
      { title: "ID", value: ({ id }) => id, style: () => "cyan" },
      { title: "ADDED", value: ({ createdAt }) => localTime(createdAt) },
      { title: "SESSION", value: ({ sessionId }) => sessionId ?? "-" },
      { title: "TEXT", value: ({ text }) => text },
    ];
    if (options.allProjects) columns.splice(3, 0, { title: "PROJECT", value: ({ project }) => project });
    await printTable(out, columns, experiences);
  },
});
