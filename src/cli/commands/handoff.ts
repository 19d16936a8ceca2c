import { type Run, sessionOperand } from "../invocation.js";
import { safe } from "../safe-text.js";

export const run: Run = async (invocation) => {
  const store = await invocation.store();
  const handoff = await store.handoff(await sessionOperand(invocation));
  if (invocation.out.json) invocation.out.value({ handoff });
  else invocation.out.write(safe(handoff));
};
