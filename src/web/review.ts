/** The parts of a review, which Changes and the undo's preview share: the tree of files, and a card for each. */

import { posix } from "node:path";
import type { FileStatus } from "../files/file-status.js";
import { hunksOf, isLinkPatch } from "../files/hunks.js";
import { grouped } from "../model/figures.js";
import { sha256 } from "../model/ids.js";
import { plural } from "../model/text.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { ChangedFile } from "../operations/review/changed-files.js";
import { diffTable } from "./diff.js";
import { warning } from "./layout.js";
import { link, type RequestContext } from "./request-context.js";

/** A diff of more lines than `file` is rendered on request, as are those that follow the first `page` lines. */
const RENDERED_LINES = { file: 800, page: 4000 };

export interface ReviewedFile
  extends Pick<ChangedFile, "path" | "change" | "added" | "removed" | "binary" | "linesUnknown" | "patch"> {
  status: FileStatus;
  /** Warnings about this file. */
  notes: (string | false | undefined)[];
  actions?: Markup;
  /** Returns the prompts behind the hunk at `index`. */
  aboutHunk?(index: number): Markup | false;
}

/** Files that are shown together, such as a turn's. */
export interface FileGroup {
  files: ReviewedFile[];
  /** The group's anchor, its entry in the index, and the heading above its files. */
  heading?: { id: string; label: string; markup: Markup };
}

const lineCounts = (added: number, removed: number) =>
  html`<span class="counts"><ins>+${grouped(added)}</ins> <del>−${grouped(removed)}</del></span>`;

export function totalsOf(files: Pick<ChangedFile, "added" | "removed">[]): Markup {
  const sum = (side: "added" | "removed") => files.reduce((lines, file) => lines + file[side], 0);
  return html`<span class="tally">${plural(files.length, "file")} ${lineCounts(sum("added"), sum("removed"))}</span>`;
}

const kindOf = ({ change, status }: ReviewedFile) =>
  status.renamedFrom || status.renamedTo ? "renamed" : change;

const LETTERS = { created: "A", modified: "M", deleted: "D", renamed: "R" };

function statusNotes({ status, patch }: ReviewedFile): string[] {
  const { renamedFrom, renamedTo, mode, lineEndings } = status;
  return [
    renamedFrom && `Renamed from ${renamedFrom}`,
    renamedTo && `Renamed to ${renamedTo}`,
    mode && `Mode ${mode.from} → ${mode.to}`,
    lineEndings && `Line endings ${lineEndings.from} → ${lineEndings.to}`,
    isLinkPatch(patch) && "A symbolic link",
  ].flatMap((note) => note || []);
}

/** A file with its card's anchor. `name` is its path, masked before it is cut into folders. */
interface Card {
  file: ReviewedFile;
  id: string;
  name: string;
}

function pathMarkup(name: string): Markup {
  const start = name.lastIndexOf("/") + 1;
  return html`<span class="path">${name.slice(0, start)}<b>${name.slice(start)}</b></span>`;
}

/** Renders the cards' names from the character `start` on. A folder whose only entry is a folder shares its row. */
function tree(cards: Card[], start = 0): Markup {
  const entries = new Map<string, Card[]>();
  for (const card of cards) {
    const entry = /^[^/]*\/?/.exec(card.name.slice(start))?.[0] ?? "";
    const inside = entries.get(entry) ?? [];
    entries.set(entry, inside);
    inside.push(card);
  }
  const items = Array.from(entries, ([entry, inside]) => {
    if (!entry.endsWith("/"))
      return inside.map(({ file, id, name }) => {
        const kind = kindOf(file);
        return html`<li><a href="#${id}" title="${name}"><i class="is-${kind}" role="img" aria-label="${kind}">${LETTERS[kind]}</i>${entry}</a></li>`;
      });
    const first = inside[0]?.name ?? "";
    let end = first.lastIndexOf("/") + 1;
    while (!inside.every(({ name }) => name.startsWith(first.slice(0, end))))
      end = first.lastIndexOf("/", end - 2) + 1;
    return html`<li><details open><summary>${first.slice(start, end)}</summary>${tree(inside, end)}</details></li>`;
  });
  return html`<ul>${items}</ul>`;
}

function whyNoDiff({ change, binary, linesUnknown }: ReviewedFile): string {
  if (binary) return "A binary file.";
  if (linesUnknown) return "turnlog cannot tell from the transcript which lines changed.";
  return change === "modified" ? "No line changed." : "No lines to show.";
}

/** Renders a file's card. Given `wholeAt`, the card links to its diff at that address in place of showing it. */
function cardMarkup({ file, id, name }: Card, isSplit: boolean, wholeAt?: string): Markup {
  const { change, added, removed, binary, linesUnknown, patch, actions, aboutHunk = () => false } = file;
  const hunks = wholeAt ? [] : hunksOf(patch);
  const kind = kindOf(file);
  const language = posix.extname(name).slice(1) || posix.basename(name);
  const blank = whyNoDiff(file);
  const body = wholeAt
    ? html`<p class="unshown"><a class="button" href="${wholeAt}#${id}" data-whole="${id}">Show the diff, ${plural(added + removed, "changed line")}</a></p>`
    : hunks.length > 0
      ? diffTable(hunks, { language, isSplit: isSplit && change === "modified", about: aboutHunk })
      : html`<p class="unshown">${blank}</p>`;
  const facts = statusNotes(file).join(" · ");
  const bar = (facts || actions?.source) && html`<p class="file-bar"><span>${facts}</span>${actions}</p>`;
  // The lines of a renamed file are under its new name too, so the card of its old name starts folded.
  return html`<details class="changed-file" id="${id}"${!file.status.renamedTo && " open"}><summary>${pathMarkup(name)}<span class="status is-${kind}">${kind}</span>${!binary && !linesUnknown && lineCounts(added, removed)}</summary>${bar}${file.notes.map((note) => note && warning(note))}${body}</details>`;
}

export interface ReviewLayout {
  /** The page's path and parameters, to which the layout's own parameters are added. */
  path: string;
  params: Record<string, string | undefined>;
  /** What the toolbar starts with. */
  tools: Markup;
  /** Render every diff, however long. */
  isWhole?: boolean;
}

export const tabs = (
  label: string,
  choices: [label: string, address: string, isCurrent: boolean][],
): Markup =>
  html`<div class="segments" role="group" aria-label="${label}">${choices.map(([name, address, isCurrent]) => html`<a href="${address}" aria-current="${isCurrent ? "true" : "false"}">${name}</a>`)}</div>`;

/**
 * Renders a toolbar, an index and the files. The parameter `view=split` asks for two columns, and `whole` for
 * the whole diff of one file, or of `all`.
 */
export function review(request: RequestContext, groups: FileGroup[], layout: ReviewLayout): Markup {
  const isSplit = request.param("view") === "split";
  const whole = layout.isWhole ? "all" : request.param("whole");
  const address = (more: ReviewLayout["params"]) =>
    link(layout.path, { ...layout.params, view: isSplit ? "split" : undefined, ...more });
  let linesLeft = RENDERED_LINES.page;
  let hasUnshown = false;
  const rendered = groups.map(({ files, heading }) => {
    const cards = files.map((file) => ({
      file,
      id: `file-${sha256(`${heading?.id} ${file.path}`).slice(0, 10)}`,
      name: request.masker.text(file.path),
    }));
    const shown = cards.map((card) => {
      const lines = card.file.added + card.file.removed;
      const fits = lines <= Math.min(RENDERED_LINES.file, linesLeft);
      if (fits) linesLeft -= lines;
      if (fits || whole === "all" || whole === card.id) return cardMarkup(card, isSplit);
      hasUnshown = true;
      return cardMarkup(card, isSplit, address({ whole: card.id }));
    });
    return {
      index: html`${heading && html`<a class="group" href="#${heading.id}">${heading.label}</a>`}${tree(cards)}`,
      cards: heading
        ? html`<div class="file-group" id="${heading.id}">${heading.markup}${shown}</div>`
        : shown,
    };
  });
  const columns = tabs("Layout", [
    ["One column", address({ view: undefined }), !isSplit],
    ["Two columns", address({ view: "split" }), isSplit],
  ]);
  const showAll =
    hasUnshown && html`<a class="button" href="${address({ whole: "all" })}">Show every diff</a>`;
  return html`<div class="review-tools">${layout.tools}<span class="spacer"></span>${showAll}${columns}<button type="button" data-fold>Fold all</button></div>
<div class="review"><div class="file-tree" role="navigation" aria-label="Changed files">${rendered.map(({ index }) => index)}</div><div>${rendered.map(({ cards }) => cards)}</div></div>`;
}
