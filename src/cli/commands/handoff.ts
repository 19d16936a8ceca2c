import { type Run, sessionOperand } from "../invocation.js";
import { safe } from "../safe-text.js";

export const run: Run = async (invocation) => {
  const store = await invocation.store();
  const text = await store.handoff(await sessionOperand(invocation));
  const handoff = invocation.options.raw ? text : (await store.masker()).text(text);
  if (invocation.out.json) invocation.out.value({ handoff });
  else invocation.out.write(safe(handoff));
};
