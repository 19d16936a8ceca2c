/**
 * The other forms of a query's words. The index holds words as they were written, which keeps it small and
 * keyword queries exact. So the forms are found at query time: they are the indexed words that have the same
 * stem, by SQLite's Porter stemmer.
 */

import { Database } from "../../storage/sqlite.js";
import type { Term } from "./query.js";
import type { Searched } from "./search-index.js";
import { signedWordsOf, wordsOf } from "./words.js";

/** Irregular forms, which the stemmer cannot connect. */
const IRREGULAR =
  `begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
  child children, choose chose chosen, come came, draw drew drawn, drive drove driven, fall fell fallen, feel felt,
  find found, forget forgot forgotten, freeze froze frozen, give gave given, grow grew grown, hang hung,
  hide hid hidden, hold held, index indices, keep kept, know knew known, leave left, lose lost, make made,
  mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt,
  rewrite rewrote rewritten, run ran, say said, see saw seen, send sent, sleep slept, speak spoke spoken,
  spend spent, stick stuck, take took taken, teach taught, tell told, think thought, throw threw thrown,
  undo undid undone, wake woke woken, win won, write wrote written`
    .split(/,\s+/)
    .map((forms) => forms.split(" "));

/** The most letters that an ending adds to a stem, as in "organ" and "organizations". */
const LONGEST_ENDING = 8;
const ENGLISH = /^[a-z]{3,24}$/;

const TABLES = `
  CREATE VIRTUAL TABLE temp.stemmer USING fts5(words, tokenize = 'porter ascii', content = '');
  CREATE VIRTUAL TABLE temp.stems USING fts5vocab(temp, stemmer, instance)`;

let stemmer: Database | undefined;

/** Returns a database in memory, which is only there for its stemmer. */
function stemmerDatabase(): Database {
  if (!stemmer) {
    stemmer = new Database(":memory:");
    stemmer.exec(TABLES);
  }
  return stemmer;
}

function stemsOf(words: string[]): string[] {
  const db = stemmerDatabase();
  db.run("INSERT INTO temp.stemmer (stemmer) VALUES ('delete-all')");
  db.run("INSERT INTO temp.stemmer (rowid, words) VALUES (1, ?)", words.join(" "));
  return db.column<string>("term", "(SELECT term FROM temp.stems ORDER BY offset)");
}

function indexedWithStem(searched: Searched, stem: string): string[] {
  // The stemmer may have changed the last letter: "copy" gives "copi", and "filing" gives "file".
  const start = stem.length > 2 ? stem.replace(/[eil]$/, "") : stem;
  const words = searched.wordsStarting(start, stem.length + LONGEST_ENDING);
  const stems = stemsOf(words);
  return words.filter((_, index) => stems[index] === stem);
}

/** Returns a word's two-word splits. `useGitHub` is indexed as "use git hub", which `github` should find. */
const splitsOf = (word: string) =>
  Array.from(
    { length: Math.max(0, word.length - 4) },
    (_, at) => `${word.slice(0, at + 3)} ${word.slice(at + 3)}`,
  );

function formsOf(searched: Searched, word: string): string[] {
  const [stem = word] = stemsOf([word]);
  const irregular = IRREGULAR.find((forms) => forms.includes(word) || forms[0] === stem) ?? [];
  const stems = new Set([stem, ...stemsOf(irregular.slice(0, 1))]);
  // "use" and "using" have the stem "us".
  const regular = [...stems]
    .flatMap((each) => indexedWithStem(searched, each))
    .filter((form) => form.length > 2);
  return [...new Set([...regular, ...irregular, ...splitsOf(word)])].filter((form) => form !== word);
}

/** Adds `forms` to each plain English term. Of two terms that are forms of one word, keeps the first. */
export function withForms(searched: Searched, terms: Term[]): Term[] {
  const covered = new Set<string>();
  return terms.flatMap((term) => {
    const word = wordsOf(term.text).join(" ");
    if (term.exact || !ENGLISH.test(word) || signedWordsOf(term.text).length > 0) return [term];
    if (covered.has(word)) return [];
    const forms = formsOf(searched, word);
    for (const form of forms) covered.add(form);
    return [{ ...term, forms }];
  });
}
