/**
 * Some formats have no id, or one that is not unique: two runs of a benchmark's task begin alike. Such a
 * source belongs to the session of that id if it is the same file, or tells the same story as far as
 * both go. Otherwise its path becomes part of its id.
 */
import { findTranscript, readRecords } from "../sessions/transcript.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { Feed } from "./feed.js";
import { type ForeignSource, idOf } from "./source.js";

export async function withUniqueId(home: Home, source: ForeignSource): Promise<ForeignSource> {
  const { identity, path } = source;
  const existing = identity.tentative && findTranscript(home, idOf(source));
  if (!existing) return source;
  const apart = {
    ...source,
    identity: { ...identity, key: `${identity.key ?? identity.sourceId}\0${path}` },
  };
  if (findTranscript(home, idOf(apart))) return apart;

  // The import that follows reports whatever is wrong with either file.
  const quiet = withoutWarnings(home);
  const here: string[] = [];
  for (const record of readRecords(quiet, existing)) {
    if (record.type === "cursor" && record.path === path) return source;
    if (record.type === "message" && record.src) here.push(record.src.hash);
  }
  const known = new Set(here);
  const there = await Feed.reading(quiet, source, (feed) =>
    Array.from(feed.portions(), ({ entries }) =>
      entries.flatMap(({ entry, hash, spellingHash }) =>
        entry.draft.type !== "message" ? [] : known.has(hash) ? hash : spellingHash(),
      ),
    ).flat(),
  );
  const given = new Set(there);
  return there.every((hash) => known.has(hash)) || here.every((hash) => given.has(hash)) ? source : apart;
}
