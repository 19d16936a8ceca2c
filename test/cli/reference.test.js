// docs/cli.md ends with a reference that is made from the commands themselves. `npx vitest run -u` brings it up to date.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FILTER_OPTIONS } from "../../src/catalog/filter.ts";
import { COMMON_FLAGS, flagsIn, flagsOf } from "../../src/cli/command.ts";
import { loadGroups } from "../../src/cli/commands/index.ts";
import { optionRow, synopsis } from "../../src/cli/help.ts";
import { ROOT } from "../support/sandbox.js";

const HEADING = "## With any command\n";
const cell = (text) => text.replaceAll("|", "\\|");
const row = ([flag, about]) => `| \`${cell(flag)}\` | ${cell(about)} |\n`;
const table = (flags) =>
  flags.length > 0 ? `\n| Option | |\n|---|---|\n${flags.map(optionRow).map(row).join("")}` : "";
const FILTERS = new Set(
  Object.values(FILTER_OPTIONS).flatMap((option) => flagsIn({ option }).map(({ name }) => name)),
);

/** A command that takes the filters refers to their one table. */
function optionsOf(command) {
  const flags = flagsOf(command).filter(({ name }) => name !== "--continue");
  if (!flags.some(({ name }) => name === "--repo")) return table(flags);
  const lacking = [...FILTERS].filter((filter) => !flags.some(({ name }) => name === filter));
  const but = lacking.length > 0 ? `, apart from \`${lacking.join("`, `")}\`` : "";
  return `${table(flags.filter(({ name }) => !FILTERS.has(name)))}\nIt takes the [filters](#filters)${but}.\n`;
}

test("docs/cli.md has every command and option", async () => {
  const page = `${ROOT}docs/cli.md`;
  const groups = (await loadGroups()).map(({ title, commands }) => {
    const entries = commands.map((command) => {
      const about = `${command.about[0].toUpperCase()}${command.about.slice(1)}.`;
      return `\n### \`${synopsis(command)}\`\n\n${about}\n${optionsOf(command)}`;
    });
    return `\n## ${title}\n${entries.join("")}`;
  });
  const [written] = readFileSync(page, "utf8").split(HEADING);
  await expect(
    written +
      HEADING +
      table(flagsIn(COMMON_FLAGS)) +
      `\n## Filters\n${table(flagsIn(FILTER_OPTIONS))}` +
      groups.join(""),
  ).toMatchFileSnapshot(page);
});
