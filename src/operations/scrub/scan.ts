/**
 * Finds the secrets in a store. Rules recognise a secret only by its shape or context, so there are two
 * passes: the first learns the secrets, and the second finds every occurrence, whole or truncated.
 */

import { lstatSync } from "node:fs";
import { join, parse } from "node:path";
import { familyOf, findSession } from "../../catalog/find-session.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { errno, TurnlogError } from "../../model/errors.js";
import { checkOptions, listOf, type OptionsOf, text } from "../../model/options.js";
import { mergeSpans, type SecretFinder } from "../../model/text.js";
import { certainFinder, guessesAmong } from "../../secrets/certain.js";
import { fingerprintFinder, fingerprintOf, type Sought } from "../../secrets/fingerprints.js";
import { type Leak, Leaks, SecretLocator } from "../../secrets/leaks.js";
import { MASK, maskText } from "../../secrets/mask.js";
import { patternFinder } from "../../secrets/patterns.js";
import { withoutColour } from "../../secrets/plain.js";
import { scrubbedIn } from "../../secrets/scrubbed.js";
import { secretFinder } from "../../secrets/secrets.js";
import { filesUnder, windowsOf } from "./other-files.js";
import { type Detector, type NotScrubbed, type SecretPlace, SecretSurvey } from "./survey.js";

export const SCAN_OPTIONS = {
  /** A session. Only the secrets in it and its descendants are sought, though throughout the store. */
  session: text(),
  secrets: listOf(text()).flag("--secret ID", "only this secret, by its id; may be given more than once"),
  /** An RE2 expression that matches the secrets. It is not stored, since it may be the secret itself. */
  pattern: text().flag("--pattern RE", "what this RE2 expression matches, in place of known secrets"),
};
export type ScanOptions = OptionsOf<typeof SCAN_OPTIONS>;

export interface Secret extends Leak {
  places: SecretPlace[];
  /** The agents' and projects' own files that also contain the secret. turnlog does not change them. */
  elsewhere: string[];
}

export interface Scan {
  secrets: Secret[];
  /** The files and remotes that could not be searched or, after a scrub, may still contain a secret. */
  skipped: NotScrubbed[];
}

function finderFor(pattern: string) {
  try {
    return patternFinder([pattern]);
  } catch (cause) {
    // The pattern may be the secret itself, so the error does not quote it.
    if (!(cause instanceof TurnlogError)) throw cause;
    throw new TurnlogError(
      "bad_usage",
      "The pattern is not an RE2 expression. Put plain text between \\Q and \\E.",
    );
  }
}

/** Splits a log's raw bytes into lines at unprintable characters, which separate its strings. */
const asLines = (text: string) => text.replace(/[^ -~]/g, "\n");

/** Returns a function that adds a text's secrets to `leaks`. The text must have no colour codes. */
async function leakCollector(context: StoreContext, leaks: Leaks, { secrets = [], pattern }: ScanOptions) {
  // A project's settings may come from a stranger, so a scrub uses only the user's patterns.
  const ownPatterns = await context.userPatterns();
  const findAny = await secretFinder(ownPatterns);
  const findOwn = patternFinder(ownPatterns);
  const findCertain = certainFinder();
  const findAsked = pattern === undefined ? undefined : finderFor(pattern);
  const usesRules = !findAsked || secrets.length > 0;
  return (text: string): void => {
    const asked = findAsked?.(text) ?? [];
    if (!usesRules && asked.length === 0) return;
    const found = findAny(text);
    const hidden = mergeSpans([...found, ...asked]);
    if (usesRules && found.length > 0) {
      const certain = mergeSpans([...findCertain(text), ...findOwn(text)]);
      for (const span of certain) leaks.add(text, span, "certain", hidden);
      for (const span of guessesAmong(found, certain)) leaks.add(text, span, "guess", hidden);
    }
    for (const span of asked) leaks.add(text, span, "pattern", hidden);
  };
}

async function discover(context: StoreContext, options: ScanOptions) {
  const { session, secrets = [] } = options;
  const leaks = new Leaks();
  const collect = await leakCollector(context, leaks, options);
  const family =
    session === undefined ? undefined : await familyOf(context, (await findSession(context, session)).id);
  const survey = new SecretSurvey(context, (given, how) => {
    if (how === "derived") return [];
    // A truncated title arrives padded with 40 zeros, which are not part of any secret.
    collect(withoutColour(how ? asLines(given) : given).replace(/0{40}$/, ""));
    return [];
  }).sessions("Scanning", family && new Set(family.map(({ id }) => id)));
  if (!family) {
    survey.otherData();
    await survey.remotes();
  }

  const found = leaks.list();
  const unknown = secrets.find(
    (id) => !found.some((leak) => leak.id === id) && !scrubbedIn(context.home)?.ids.has(id),
  );
  if (unknown !== undefined) {
    // The error does not quote the id, because people pass the secret itself by mistake.
    const message =
      "No secret has that id. Give an id of 8 hex digits, as --scan-secrets lists them. Nothing was changed.";
    throw new TurnlogError("not_found", message);
  }
  const isChosen = ({ id, kind }: Leak) => secrets.length === 0 || secrets.includes(id) || kind === "pattern";
  return { leaks: found.filter(isChosen), survey };
}

/** Returns a test of whether a file outside the store contains a secret. True if it cannot be searched. */
function outsideFiles(detect: Detector): (path: string, secret: string) => boolean {
  const known = new Map<string, Set<string> | "any">();
  const search = (path: string) => {
    const found = new Set<string>();
    try {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats) for (const id of detect(path)) found.add(id);
      if (!stats?.isFile()) return found;
      if (/\.(?:zst|gz)$/.test(path)) return "any";
      for (const { text } of windowsOf(path)) for (const id of detect(text)) found.add(id);
      return found;
    } catch (error) {
      if (errno(error) === undefined) throw error;
      return "any";
    }
  };
  return (path, secret) => {
    const found = known.get(path) ?? search(path);
    known.set(path, found);
    return found === "any" || found.has(secret);
  };
}

/** Returns a function that masks a path's secrets: those that this scan found, and those that `others` find. */
function pathMasker(locator: SecretLocator, others: (SecretFinder | undefined)[]): (path: string) => string {
  const sightings = fingerprintFinder(locator.sought().map((each) => fingerprintOf(each, "")));
  const find: SecretFinder = (path) =>
    mergeSpans([
      ...sightings(path).map(({ span }) => span),
      ...others.flatMap((other) => other?.(path) ?? []),
    ]);
  return (path) => maskText(path, find);
}

/** Returns the paths where an agent may keep a session: its file, journal, compressed form and outputs. */
function withCompanions(path: string): string[] {
  const { dir, name } = parse(path);
  return [path, `${path}-wal`, `${path}.zst`, ...filesUnder(join(dir, name, "tool-results"))];
}

/**
 * Runs both passes. `secrets` lists everything found. `isTaken`, `sought` and `blobs` cover only what a scrub
 * removes: the certain secrets, and any guesses that `options.secrets` names.
 */
export async function locateSecrets(
  context: StoreContext,
  options: ScanOptions,
): Promise<Scan & { isTaken(secret: Secret): boolean; sought: Sought[]; blobs: string[] }> {
  const { leaks, survey: first } = await discover(context, options);
  const scrubbed = scrubbedIn(context.home);
  // A secret that an earlier scrub removed counts as certain, since the user has already confirmed it.
  for (const leak of leaks) leak.certain ||= scrubbed?.ids.has(leak.id) ?? false;
  const guesses = new Set(leaks.filter(({ certain }) => !certain).map(({ id }) => id));
  const takes = (id: string) => !guesses.has(id) || (options.secrets ?? []).includes(id);
  const isTaken = ({ id }: Secret) => takes(id);
  if (leaks.length === 0 && !scrubbed)
    return { secrets: [], skipped: first.unreadable, isTaken, sought: [], blobs: [] };

  const locator = new SecretLocator(leaks.flatMap(({ sought }) => sought));
  const detect: Detector = (given) => {
    const text = withoutColour(given);
    return [...locator.secretsIn(text), ...(scrubbed?.sightings(text).map(({ secret }) => secret) ?? [])];
  };
  const survey = new SecretSurvey(context, detect).sessions("Locating").otherData();
  await survey.remotes();
  const holds = outsideFiles(detect);
  // A pattern may match only part of a key, so paths are also masked with the rules that find whole keys.
  const findWhole =
    options.pattern === undefined ? undefined : await secretFinder(await context.userPatterns());
  const shown = pathMasker(locator, [scrubbed?.find, findWhole]);
  const byId = new Map(leaks.map(({ sought: _, ...leak }) => [leak.id, leak]));
  const secrets = [...survey.places].map(([id, byKey]): Secret => {
    const places = [...byKey.values()];
    const outside = places.flatMap(({ kind, path, sessionId = "" }) =>
      kind === "file" ? [path] : [...(survey.sources.get(sessionId) ?? [])].flatMap(withCompanions),
    );
    return {
      ...(byId.get(id) ?? {
        id,
        kind: "scrubbed",
        masked: "a secret that is partly scrubbed, or that came back after a scrub",
        certain: true,
        line: MASK,
      }),
      places: places.map((place) => (place.kind === "file" ? { ...place, path: shown(place.path) } : place)),
      elsewhere: [...new Set(outside)].filter((path) => holds(path, id)).map(shown),
    };
  });
  const blobs = [...survey.blobs].flatMap(([hash, ids]) => (ids.some(takes) ? [hash] : []));
  const sought = locator.sought().filter(({ secret }) => takes(secret));
  return { secrets, skipped: survey.unreadable, isTaken, sought, blobs };
}

export async function scanSecrets(context: StoreContext, options: ScanOptions): Promise<Scan> {
  checkOptions("scanSecrets", SCAN_OPTIONS, options);
  const { secrets, skipped } = await locateSecrets(context, options);
  return { secrets, skipped };
}
