import { type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, store } = invocation;
  const fork = await (await store()).fork(await sessionOperand(invocation), options.as ?? "", {
    at: options.at,
    dryRun: options["dry-run"],
  });
  const what = `${fork.forkedFrom?.id} at record ${fork.forkedFrom?.seq} as ${fork.name}`;
  reportChange(invocation, fork, `Forked ${what} (${fork.id}).`, `Would fork ${what}.`);
};
