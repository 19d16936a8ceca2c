import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const fork = await (await store()).fork(await sessionOperand(invocation), options.as ?? "", {
    at: options.at,
  });
  out.result(
    fork,
    `Forked ${fork.forkedFrom?.id} at record ${fork.forkedFrom?.seq} as ${fork.name} (${fork.id}).`,
  );
};
