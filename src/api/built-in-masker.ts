/** The masker that the command starts with. It needs no store, since an error may come before any is open. */

import type { SecretFinder } from "../model/text.js";
import { mayHoldSecret } from "../secrets/hints.js";
import { type Masker, maskerOf } from "../secrets/masker.js";

/**
 * The vendors' scanners take longer to load than a list takes to print, so they are loaded only for text
 * that may need them. Printing is synchronous, hence `require`, which exists only in the command's bundle.
 */
export function builtInMasker(): Masker {
  let find: SecretFinder | undefined;
  return maskerOf((text) => {
    find ??= (require("../secrets/secrets.js") as typeof import("../secrets/secrets.js")).builtInFinder();
    return find(text);
  }, mayHoldSecret);
}
