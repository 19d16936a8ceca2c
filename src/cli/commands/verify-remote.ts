import { byteSize } from "../figures.js";
import type { Run } from "../invocation.js";
import { noteProblems } from "../show-problems.js";
import { printTable, TITLE_WIDTH } from "../table.js";

export const run: Run = async ({ operand, out, store }) => {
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
};
