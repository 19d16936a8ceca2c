/** `--add-experience`, `--list-experiences` and `--forget-experience`. */
import type { Experience } from "../../experiences/experiences.js";
import { localTime } from "../figures.js";
import { dryRunOf, type Run, reportChange, sessionFilter, sessionOption } from "../invocation.js";
import { type Column, printTable } from "../table.js";

export const run: Run = async (invocation) => {
  const { command, operand, options, out } = invocation;
  const store = await invocation.store();
  if (command.flag === "add-experience") {
    const added = await store.addExperience(operand, {
      session: await sessionOption(invocation),
      dryRun: options["dry-run"],
    });
    return reportChange(
      invocation,
      added,
      `Added experience ${added.id} to ${added.project}.`,
      `Would add an experience to ${added.project}.`,
    );
  }
  if (command.flag === "forget-experience") {
    const forgotten = await store.forgetExperience(operand, dryRunOf(invocation));
    return reportChange(
      invocation,
      forgotten,
      `Forgot experience ${operand}.`,
      `Would forget experience ${operand}.`,
    );
  }

  const experiences = await store.experiences(sessionFilter(options));
  if (out.json) return out.value({ experiences });
  if (experiences.length === 0) return out.note("No experiences. Add one with --add-experience TEXT.");
  const columns: Column<Experience>[] = [
    { title: "ID", value: ({ id }) => id, style: () => "cyan" },
    { title: "ADDED", value: ({ createdAt }) => localTime(createdAt) },
    { title: "SESSION", value: ({ sessionId }) => sessionId ?? "-" },
    { title: "TEXT", value: ({ text }) => text },
  ];
  if (options["all-projects"]) columns.splice(3, 0, { title: "PROJECT", value: ({ project }) => project });
  await printTable(out, columns, experiences);
};
