import type { SecretFinder } from "../model/text.js";
import { mayHoldSecret } from "../secrets/hints.js";
import { type Masker, maskerOf } from "../secrets/masker.js";

/**
 * Returns the command's first secret masker. It needs no store, since an error may precede opening one.
 * The secret scanners take longer to load than a list takes to print, so they load only for text that may
 * contain a secret. Printing is synchronous, hence `require`, which exists only in the command's bundle.
 */
export function builtInMasker(): Masker {
  let find: SecretFinder | undefined;
  return maskerOf((text) => {
    find ??= (require("../secrets/secrets.js") as typeof import("../secrets/secrets.js")).builtInFinder();
    return find(text);
  }, mayHoldSecret);
}
