import { defineCommand } from "../command.js";
import { safe } from "../safe-text.js";

export const handoff = defineCommand({
  operand: "S",
  about: "print what any agent needs in order to carry on",
  async run(invocation) {
    const store = await invocation.store();
    const handoff = await store.handoff(invocation.operand);
    if (invocation.out.json) invocation.out.value({ handoff });
    else invocation.out.write(safe(handoff));
  },
});
