/** How many columns of a terminal a text takes. */

const NARROW =
  " -~\\u00a0-\\u00ac\\u00ae-\\u02ff\\u0370-\\u0482\\u2010-\\u2027\\u2190-\\u2193\\u2400-\\u241f\\u2500-\\u259f";
const WIDE = "\\u3001-\\u3029\\u3041-\\u3096\\u30a0-\\u30ff\\u4e00-\\u9fff\\uac00-\\ud7a3\\uff01-\\uff60";
const COMMON = new RegExp(`^[${NARROW}${WIDE}]*$`);
const EACH_WIDE = new RegExp(`[${WIDE}]`, "g");

export interface Ruler {
  measure(text: string): number;
  /** At most `max` columns, ending in an ellipsis if anything was cut. */
  cut(text: string, max: number): string;
}

/** The full rules for emoji and marks take longer to load than a listing takes, so they wait until a text needs them. */
export async function rulerFor(texts: string[]): Promise<Ruler> {
  const full = texts.every((text) => COMMON.test(text)) ? undefined : (await import("string-width")).default;
  const measure = (text: string) =>
    full && !COMMON.test(text) ? full(text) : text.length + (text.match(EACH_WIDE)?.length ?? 0);
  const cut = (text: string, max: number) => {
    const width = measure(text);
    if (width <= max) return text;
    if (width === text.length && COMMON.test(text)) return `${text.slice(0, max - 1)}…`;
    const characters = COMMON.test(text)
      ? text
      : Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
    let [kept, room] = ["", max - 1];
    for (const character of characters) {
      room -= measure(character);
      if (room < 0) break;
      kept += character;
    }
    return `${kept}…`;
  };
  return { measure, cut };
}
