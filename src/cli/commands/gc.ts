import { byteSize } from "../../model/figures.js";
import { plural } from "../../model/text.js";
import { type Collected, GC_OPTIONS } from "../../operations/gc.js";
import { defineCommand, YES } from "../command.js";
import { confirm } from "../confirm.js";

function amount({ blobs, checkpoints, leftovers, bytes }: Collected): string {
  const counts = [
    checkpoints > 0 && plural(checkpoints, "checkpoint"),
    plural(blobs, "blob"),
    leftovers > 0 && plural(leftovers, "unfinished file"),
  ];
  return `${counts.filter(Boolean).join(", ")} (${byteSize(bytes)})`;
}

export const gc = defineCommand({
  about: "free the blobs that nothing refers to, after a preview",
  options: GC_OPTIONS,
  flags: { yes: YES },
  async run(invocation) {
    const { options, flags, out, stdin } = invocation;
    const store = await invocation.store();
    if (!flags.yes || options.dryRun) {
      const plan = await store.gc({ ...options, dryRun: true });
      if (plan.blobs + plan.checkpoints + plan.leftovers === 0) return out.result(plan, "Nothing to free.");
      if (options.dryRun) return out.result(plan, `Would free ${amount(plan)}.`);
      if (!stdin().isTTY || out.json)
        return out.result(plan, `${amount(plan)} would go. Pass --yes to free them.`);
      await confirm(invocation, `Free ${amount(plan)}`);
    }
    const collected = await store.gc(options);
    out.result(collected, `Freed ${amount(collected)}.`);
  },
});
