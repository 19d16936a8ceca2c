// docs/cli.md ends with a reference that is made from the table of flags. `npx vitest run -u` brings it up to date.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { COMMON, GROUPS, optionsOf } from "../../src/cli/flags/table.ts";
import { optionRow, synopsis } from "../../src/cli/help.ts";
import { ROOT } from "../support/sandbox.js";

const HEADING = "## With any command\n";
const cell = (text) => text.replaceAll("|", "\\|");
const row = ([flag, about]) => `| \`${cell(flag)}\` | ${cell(about)} |\n`;
const table = (command, names) =>
  names.length > 0
    ? `\n| Option | |\n|---|---|\n${names.map((name) => row(optionRow(command, name))).join("")}`
    : "";

test("docs/cli.md has every command and option", async () => {
  const page = `${ROOT}docs/cli.md`;
  const groups = GROUPS.map(({ title, commands }) => {
    const entries = commands.map((command) => {
      const about = `${command.about[0].toUpperCase()}${command.about.slice(1)}.`;
      return `\n### \`${synopsis(command)}\`\n\n${about}\n${table(
        command,
        optionsOf(command).filter((name) => name !== "continue"),
      )}`;
    });
    return `\n## ${title}\n${entries.join("")}`;
  });
  const [written] = readFileSync(page, "utf8").split(HEADING);
  await expect(written + HEADING + table(undefined, COMMON) + groups.join("")).toMatchFileSnapshot(page);
});
