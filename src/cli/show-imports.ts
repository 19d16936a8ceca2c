import type { Store } from "../api/store.js";
import { plural } from "../model/text.js";
import type { Output } from "./output.js";

/** Tells someone whose store is empty how to fill it. */
export async function offerSync(out: Output, store: Store): Promise<void> {
  const { total } = await store.list({ allProjects: true, archived: "both", roots: false, limit: 0 });
  if (total > 0) return;
  const found = (await store.histories()).map(({ name, files }) => `${name} (${plural(files, "file")})`);
  out.note(
    found.length > 0
      ? `Found the history of ${found.join(", ")}. To keep it and search it: turnlog --sync`
      : "Bring some in with --import-session PATH, or start one with --session NAME.",
  );
}

export function printFailures(out: Output, failed: { path: string; message: string }[]): void {
  for (const { path, message } of failed)
    out.note(`turnlog: ${message.includes(path) ? message : `${path}: ${message}`}`);
}
