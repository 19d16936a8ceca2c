import { dryRunOf, type Run, reportChange } from "../invocation.js";

export const run: Run = async (invocation) => {
  const recovered = await (await invocation.store()).workspace().recover(dryRunOf(invocation));
  if (!recovered) return invocation.out.result({ recovered }, "Nothing was interrupted.");
  reportChange(
    invocation,
    { recovered },
    "The files and their checkpoints agree again.",
    "Would roll back a write or an undo that was interrupted.",
  );
};
