import { beginCapture, finishCapture } from "./capture.js";
import type { Author } from "./entries.js";
import { changeLedger, type Site } from "./ledger.js";

/** Begins a capture, and gives the function that ends it. The ledger is free in between. */
export async function openCapture(
  site: Site,
  author: Author,
  files?: string[],
): Promise<() => Promise<void>> {
  const begun = await changeLedger(site, async (ledger) => {
    const capture = await beginCapture(ledger, author, files);
    await ledger.commit();
    return capture;
  });
  return async () => {
    if (!begun) return;
    await changeLedger(site, async (ledger) => {
      await finishCapture(ledger, begun);
      await ledger.commit();
    });
  };
}
