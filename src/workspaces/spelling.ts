/**
 * Finds how a disk spells a name. macOS and Windows ignore case, and macOS also ignores the Unicode form, so
 * there a file answers to several spellings. Only its folder's listing shows the one that it has.
 */
import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ignoringSystemErrors } from "../model/errors.js";

/** Returns a key that is equal for names that differ only in case or Unicode form. */
export const foldName = (name: string): string => name.normalize("NFD").toUpperCase().toLowerCase();

const isAscii = (name: string) => /^[ -~]*$/.test(name);
const inOtherCase = (name: string) => (name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase());

/** A name in a missing or closed folder has no other spelling, so no error is of interest. */
const answersTo = (path: string) =>
  ignoringSystemErrors(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;

/** The spellings of the paths below `root`. Answers are cached, so make a new instance after a rename. */
export class Spellings {
  readonly #root: string;
  readonly #paths = new Map<string, string>();
  readonly #listings = new Map<string, { names: Set<string>; byKey?: Map<string, string> }>();

  constructor(root: string) {
    this.#root = root;
  }

  /** Returns a relative path with `/` separators as the disk spells it. Missing parts stay as given. */
  onDisk(path: string): string {
    let spelled = this.#paths.get(path);
    if (spelled === undefined) {
      const slash = path.lastIndexOf("/");
      const prefix = slash < 0 ? "" : `${this.onDisk(path.slice(0, slash))}/`;
      spelled = prefix + this.#nameIn(join(this.#root, prefix), path.slice(slash + 1));
      this.#paths.set(path, spelled);
    }
    return spelled;
  }

  /** Whether the root folder ignores case, judging by a name in it. An empty one is assumed not to. */
  get ignoresCase(): boolean {
    const { names } = this.#listing(this.#root);
    const sample = [...names].find((name) => isAscii(name) && !names.has(inOtherCase(name)));
    return sample !== undefined && answersTo(join(this.#root, inOtherCase(sample)));
  }

  #listing(folder: string) {
    const listing = this.#listings.get(folder) ?? {
      names: new Set(ignoringSystemErrors(() => readdirSync(folder))),
    };
    this.#listings.set(folder, listing);
    return listing;
  }

  #nameIn(folder: string, name: string): string {
    // This one look-up saves listing the folder on a disk that tells cases apart.
    if (isAscii(name) && (inOtherCase(name) === name || !answersTo(join(folder, inOtherCase(name)))))
      return name;
    if (!answersTo(join(folder, name))) return name;
    const listing = this.#listing(folder);
    if (listing.names.has(name)) return name;
    listing.byKey ??= new Map(Array.from(listing.names, (each) => [foldName(each), each]));
    return listing.byKey.get(foldName(name)) ?? name;
  }
}

/** Whether an absolute path, which may be another machine's, starts with a drive letter or a server's name. */
export const isWindowsPath = (path: string): boolean => /^(?:[a-z]:[\\/]|\\\\)/i.test(path);

/** Returns the reason that ordinary Windows programs cannot use a relative path, if there is one. */
export function windowsObjection(path: string): string | undefined {
  const character =
    /[<>:"\\|?*]/.exec(path)?.[0] ?? ([...path].some((each) => each < " ") && "a control character");
  if (character) return `Windows allows no name with ${character} in it`;
  if (/[. ](?:\/|$)/.test(path)) return "Windows allows no name that ends in a dot or a space";
  const device = /(?:^|\/)(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:[./]|$)/i.exec(path)?.[1];
  return device && `Windows reserves the name ${device}`;
}
