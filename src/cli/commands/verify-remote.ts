import { byteSize } from "../../model/figures.js";
import { defineCommand } from "../command.js";
import { noteProblems } from "../print/problems.js";
import { printTable, TITLE_WIDTH } from "../print/table.js";

export const verifyRemote = defineCommand({
  operand: "[REMOTE]",
  about: "read all of it back, and check it",
  async run({ operand, out, store }) {
    const verified = await (await store()).verifyRemote(operand || undefined);
    const { remote, machines, problems } = verified;
    if (!out.json && machines.length > 0) {
      await printTable(
        out,
        [
          { title: "MACHINE", value: ({ name }) => name, max: TITLE_WIDTH },
          { title: "PREFIX", value: ({ id }) => id },
          { title: "SESSIONS", value: ({ sessions }) => String(sessions), right: true },
          { title: "PACKS", value: ({ packs }) => String(packs), right: true },
          { title: "SIZE", value: ({ bytes }) => byteSize(bytes), right: true },
        ],
        machines,
      );
    }
    out.result(
      verified,
      problems.length === 0 ? `All of ${remote} is sound.` : `Not all of ${remote} can be restored.`,
    );
    return noteProblems(out, problems);
  },
});
