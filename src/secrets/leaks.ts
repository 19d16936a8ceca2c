/** The secrets that a scan has found, each once, and all the forms in which the store may hold them. */
import { mergeSpans, type Span } from "../model/text.js";
import { ANCHORS, anchorOf, breaksOff, roll, type Sought, WINDOW } from "./fingerprints.js";
import { VENDOR_HINTS } from "./hints.js";
import { MASK, maskText } from "./mask.js";
import { secretId } from "./names.js";
import { repeatFinder } from "./repeats.js";

export interface Leak {
  id: string;
  /** A vendor's name, `private-key`, `jwt`, `password`, `pattern`, or just `secret`. */
  kind: string;
  /** Enough to tell which one it is: its setting and, of a long key, the start. */
  masked: string;
  /** False for a guess, from a name nearby or with a placeholder's value. A scrub takes a guess only by its id. */
  certain: boolean;
  /** The line where it was first found, with every secret masked. */
  line: string;
}

/** This much of a random secret is no coincidence. */
const PIECE = 16;
const LEAD = 12;

/** A password such as `postgres` is also a word. It is a secret only after the text that it was found after. */
const isDistinctive = (value: string) =>
  value.length >= WINDOW && (value.length >= PIECE || /[^A-Za-z_-]/.test(value));

function kindOf(value: string, setting: string): string {
  if (value.includes("PRIVATE KEY")) return "private-key";
  if (/^eyJ[\w-]+\.eyJ/.test(value)) return "jwt";
  const vendor = Object.entries(VENDOR_HINTS).find(([, hint]) => hint?.test(value));
  return vendor?.[0] ?? (/pass|pwd|^-p$/i.test(setting) ? "password" : "secret");
}

/** As it is, within JSON text, and as its UTF-8 reads in a file that is not all UTF-8. */
function spellings({ secret, text, lead }: Sought): Sought[] {
  const escaped = (each: string) => JSON.stringify(each).slice(1, -1);
  const asBytes = (each: string) => Buffer.from(each).toString("latin1");
  return [String, escaped, (each: string) => escaped(escaped(each)), asBytes].map((spell) => ({
    secret,
    text: spell(text),
    lead: spell(text.slice(0, lead)).length,
  }));
}

function touchesMask(text: string, [start, end]: Span): boolean {
  const from = Math.max(0, start - MASK.length + 1);
  const at = text.slice(from, end + MASK.length - 1).indexOf(MASK);
  return at >= 0 && from + at <= start && end <= from + at + MASK.length;
}

/** How a secret was found: by a name nearby, by a rule or setting that leaves no doubt, or by the scan's `pattern`. */
export type Evidence = "guess" | "certain" | "pattern";

/** How much of a line is shown on each side of a secret, and how much is kept until every secret is known. */
const SHOWN = 60;
const KEPT = 400;

/** The text before and after a span on its line, with each of the sorted `hidden` spans masked. */
function surroundings(text: string, [start, end]: Span, hidden: Span[]): [before: string, after: string] {
  const masked = (from: number, to: number) => {
    const within = hidden
      .filter((span) => span[1] > from && span[0] < to)
      .map((span): Span => [Math.max(span[0], from) - from, Math.min(span[1], to) - from]);
    return structuredClone(maskText(text.slice(from, to), () => within));
  };
  return [
    masked(Math.max(0, start - KEPT), start).replace(/^.*[\r\n]/s, ""),
    masked(end, end + KEPT).replace(/[\r\n].*$/s, ""),
  ];
}

interface Found extends Omit<Leak, "line"> {
  leads: Set<string>;
  around: [before: string, after: string];
}

export class Leaks {
  readonly #found = new Map<string, Found>();

  /** Records a secret in text that has no colour codes. `hidden` is all that masking finds in the same text. */
  add(text: string, span: Span, evidence: Evidence, hidden: Span[]): void {
    const [start, end] = span;
    // A slice would keep the whole of a long text in memory.
    const value = structuredClone(text.slice(start, end));
    if (touchesMask(text, span) || /^\*+$/.test(value)) return;
    const before = text.slice(Math.max(0, start - 48), start);
    const certain = evidence !== "guess";
    let leak = this.#found.get(value);
    // A guess at the same value elsewhere must not widen what is taken as certain.
    if (leak?.certain && !certain) return;
    if (!leak || leak.certain !== certain) {
      const setting =
        /(?<![\w-])(?:-{0,2}[A-Za-z_][A-Za-z_-]{0,31}(?=["']? ?[:=] ?["']?$)|--?[a-z-]+(?= ?["']?$))/;
      const name = setting.exec(before)?.[0] ?? "";
      const kind = evidence === "pattern" ? "pattern" : kindOf(value, name);
      const start = value.length >= 32 && kind !== "password" && kind !== "pattern" ? value.slice(0, 7) : "";
      leak = {
        id: secretId(value),
        kind,
        certain,
        masked: structuredClone(`${name && `${name} `}${start}… (${value.length} characters)`),
        leads: new Set(),
        around: surroundings(text, span, hidden),
      };
      this.#found.set(value, leak);
    }
    if (evidence === "pattern") leak.kind = "pattern";
    const standsAlone = evidence === "pattern" ? value.length >= WINDOW : isDistinctive(value);
    leak.leads.add(standsAlone ? "" : structuredClone(before.slice(-LEAD)));
  }

  /** Each secret with what to look for. One that a title or an excerpt has cut short counts as the whole one. */
  list(): Listed[] {
    const findRepeats = repeatFinder(new Set(this.#found.keys()));
    const wholes = new Wholes();
    const longestFirst = [...this.#found].sort(([a], [b]) => b.length - a.length);
    for (const [value, { leads, around, ...leak }] of longestFirst) {
      let whole = leak.kind === "pattern" ? undefined : wholes.holding(value, leak.certain);
      if (!whole) {
        const hide = (text: string) =>
          maskText(text, () => mergeSpans(findRepeats(text))).replaceAll(value, MASK);
        const masked = leak.masked.replaceAll(value, MASK);
        whole = { ...leak, masked, line: shownLine(hide(around[0]), hide(around[1])), sought: [] };
        wholes.add(value, whole);
      }
      for (const lead of leads)
        whole.sought.push(...spellings({ secret: whole.id, text: lead + value, lead: lead.length }));
    }
    return wholes.all;
  }
}

type Listed = Leak & { sought: Sought[] };

/** Whole secrets, by each block of `WINDOW` characters. Any `PIECE` characters of a secret cover one of its blocks. */
class Wholes {
  readonly all: Listed[] = [];
  readonly #byBlock = new Map<string, { value: string; leak: Listed }[]>();

  add(value: string, leak: Listed): void {
    this.all.push(leak);
    const whole = { value, leak };
    for (let at = 0; at + WINDOW <= value.length; at += WINDOW) {
      const block = value.slice(at, at + WINDOW);
      const sharing = this.#byBlock.get(block) ?? [];
      if (sharing.at(-1) !== whole) sharing.push(whole);
      this.#byBlock.set(block, sharing);
    }
  }

  /** Tokens begin alike, so a piece is looked up by its end. */
  holding(piece: string, certain: boolean): Listed | undefined {
    if (piece.length < PIECE) return undefined;
    for (let end = piece.length; end > piece.length - WINDOW; end--) {
      const whole = this.#byBlock
        .get(piece.slice(end - WINDOW, end))
        ?.find(({ value, leak }) => leak.certain === certain && value.includes(piece));
      if (whole) return whole.leak;
    }
    return undefined;
  }
}

function shownLine(before: string, after: string): string {
  const start = before.length > SHOWN ? `…${before.slice(-SHOWN)}` : before;
  const end = after.length > SHOWN ? `${after.slice(0, SHOWN)}…` : after;
  return `${start}${MASK}${end}`.trim().toWellFormed();
}

/** A run that this many secrets share, such as a token's header, tells none of them apart. */
const MOST_SHARING = 4;

/** A run of `WINDOW` characters in a secret, and where in the secret it starts. */
type Run = [sought: Sought, from: number];

/** Finds secrets that are known, and the pieces that were cut from them. It remembers each piece that it meets. */
export class SecretLocator {
  readonly #sought = new Map<string, Sought>();
  readonly #short: Sought[] = [];
  /** By their rolling hash. */
  readonly #runs = new Map<number, Run[]>();
  /** Marks the anchors that some run has, which spares most of a text the lookup in `#runs`. */
  readonly #anchors = new Uint8Array(ANCHORS);

  constructor(sought: Sought[]) {
    for (const each of sought) {
      const key = `${each.secret} ${each.text}`;
      if (this.#sought.has(key)) continue;
      this.#sought.set(key, each);
      if (each.text.length < WINDOW) this.#short.push(each);
      else this.#index(each);
    }
  }

  /** Indexes a secret by each of its runs that few other secrets have and, in any case, by its rarest run. */
  #index(sought: Sought): void {
    let rarest: { runs: Run[]; from: number } | undefined;
    let isIndexed = false;
    for (let end = 1, rolled = 0; end <= sought.text.length; end++) {
      rolled = roll(rolled, sought.text, end - 1);
      if (end < WINDOW) continue;
      const from = end - WINDOW;
      const runs = this.#runs.get(rolled) ?? [];
      if (!rarest || runs.length < rarest.runs.length) rarest = { runs, from };
      if (runs.length >= MOST_SHARING || runs.at(-1)?.[0] === sought) continue;
      runs.push([sought, from]);
      this.#runs.set(rolled, runs);
      this.#anchors[anchorOf(rolled)] = 1;
      isIndexed = true;
    }
    if (!isIndexed) rarest?.runs.push([sought, rarest.from]);
  }

  /** All that a scrub must remove. */
  sought(): Sought[] {
    return [...this.#sought.values()];
  }

  /** The ids of the secrets in text that has no colour codes. */
  secretsIn(text: string): string[] {
    const ids = this.#short.filter((each) => text.startsWith(each.text)).map(({ secret }) => secret);
    /** For each secret, its last match: where the whole secret would start, and where the match ended. */
    const judged = new Map<Sought, { origin: number; end: number }>();
    for (let end = 1, rolled = 0; end <= text.length; end++) {
      rolled = roll(rolled, text, end - 1);
      const runs = end >= WINDOW && this.#anchors[anchorOf(rolled)] && this.#runs.get(rolled);
      if (!runs) continue;
      for (const [sought, runFrom] of runs) {
        const origin = end - WINDOW - runFrom;
        const last = judged.get(sought);
        if (last?.origin === origin && end <= last.end) continue;
        const whole = sought.text;
        let from = runFrom;
        let to = runFrom;
        while (from > 0 && text[origin + from - 1] === whole[from - 1]) from--;
        while (to < whole.length && text[origin + to] === whole[to]) to++;
        if (to - runFrom < WINDOW) continue;
        judged.set(sought, { origin, end: origin + to });
        if (this.#counts(text, origin + from, sought, [from, to])) ids.push(sought.secret);
      }
    }
    return ids;
  }

  /** Whether a part of a secret, which the text has at `at`, is the whole secret or a piece that was cut from it. */
  #counts(text: string, at: number, { secret, text: whole, lead }: Sought, [from, to]: Span): boolean {
    if (to - from === whole.length) return true;
    if (lead > 0) return false;

    const shared = whole.slice(from, to);
    const piece = shared.trim();
    const skipped = shared.length - shared.trimStart().length;
    const span: Span = [at + skipped, at + skipped + piece.length];
    const cut: Sought["cut"] = [from + skipped > 0, from + skipped + piece.length < whole.length];
    const isStump = !cut[0] && text[span[1]] === "…" && piece.length >= Math.min(PIECE, whole.length / 2);
    const isRandom = piece.length >= PIECE && /\d/.test(piece);
    if (!(isStump || isRandom) || piece.length < WINDOW || !breaksOff(text, span, cut)) return false;
    this.#sought.set(`${secret} ${cut} ${piece}`, { secret, text: piece, lead: 0, cut });
    return true;
  }
}
