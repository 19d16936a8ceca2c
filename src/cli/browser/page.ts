import type { Masker } from "../../api/store.js";
import { boundary } from "../../model/text.js";
import { Output, type Style } from "../output.js";

/** A longer line is kept in pieces, since a line is wrapped whole and a screen shows little of it. */
const LONGEST_LINE = 2000;

function* pieces(line: string): Generator<string> {
  for (let rest = line; ; ) {
    if (rest.length <= LONGEST_LINE) return yield rest;
    const space = rest.lastIndexOf(" ", LONGEST_LINE);
    const end = space > LONGEST_LINE / 2 ? space : boundary(rest, LONGEST_LINE);
    yield rest.slice(0, end);
    rest = `  ${rest.slice(end === space ? end + 1 : end)}`;
  }
}

const inPieces = (text: string) => text.split("\n").flatMap((line) => [...pieces(line)]);

/** Output that is kept as lines, so that the browser shows what the commands print, by the same code. */
export class Page extends Output {
  readonly lines: string[] = [];

  constructor(colour: boolean, masker?: Masker) {
    super({}, masker);
    this.colour = colour;
  }

  /** Takes whole lines. */
  override writeExact(data: string | Uint8Array): void {
    const text = String(data).replace(/\n$/, "").replaceAll("\t", "    ");
    for (const line of text.split("\n"))
      for (const piece of line.includes("\x1b") ? [line] : pieces(line)) this.lines.push(piece);
  }

  /** Each line has its colour to itself, as any of them may be the first on the screen. */
  override paint(style: Style | undefined, text: string): string {
    return inPieces(text)
      .map((line) => super.paint(style, line))
      .join("\n");
  }
}
