import { plural } from "../../model/text.js";
import type { Collected } from "../../upkeep/gc.js";
import { confirm } from "../confirm.js";
import { byteSize } from "../figures.js";
import type { Run } from "../invocation.js";

function amount({ blobs, checkpoints, leftovers, bytes }: Collected): string {
  const counts = [
    checkpoints > 0 && plural(checkpoints, "checkpoint"),
    plural(blobs, "blob"),
    leftovers > 0 && plural(leftovers, "unfinished file"),
  ];
  return `${counts.filter(Boolean).join(", ")} (${byteSize(bytes)})`;
}

export const run: Run = async (invocation) => {
  const { options, out, stdin } = invocation;
  const store = await invocation.store();
  const which = { olderThanDays: options["older-than"], force: options.force };
  if (!options.yes || options["dry-run"]) {
    const plan = await store.gc({ ...which, dryRun: true });
    if (plan.blobs + plan.checkpoints + plan.leftovers === 0) return out.result(plan, "Nothing to free.");
    if (options["dry-run"]) return out.result(plan, `Would free ${amount(plan)}.`);
    if (!stdin().isTTY || out.json)
      return out.result(plan, `${amount(plan)} would go. Pass --yes to free them.`);
    await confirm(invocation, `Free ${amount(plan)}`);
  }
  const collected = await store.gc(which);
  out.result(collected, `Freed ${amount(collected)}.`);
};
