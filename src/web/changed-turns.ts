/** Prepares the library's changed files and turns for a review: their prompts, warnings, and links to act on them. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { agentById } from "../agents/registry.js";
import { isLinkPatch } from "../files/hunks.js";
import { localTime } from "../model/figures.js";
import { sha256 } from "../model/ids.js";
import { formatNumberRanges } from "../model/options.js";
import { labelOf, type Summary } from "../model/summary.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { ChangedFile } from "../operations/review/changed-files.js";
import type { TurnChanges } from "../operations/review/changes.js";
import type { FileCheckpoints, TurnOfWork } from "../operations/review/file-details.js";
import { link, sessionPath, turnPath } from "./request-context.js";
import { type FileGroup, type ReviewedFile, totalsOf } from "./review.js";
import { PATH_SEPARATOR } from "./undo.js";

/** A hunk shows this many prompts, and folds any others. */
const PROMPTS_SHOWN = 3;

export interface ReviewScope {
  /** The sessions behind the changes that are still stored, by id. */
  sessions: Map<string, Summary>;
  /** The one session under review, if there is one. */
  session?: string | undefined;
  /** The folder in which to undo the changes of a checkout that is gone. By default, the server's own. */
  project?: string | undefined;
  /** The address that an undo returns to. */
  back?: string;
}

export const turnAnchor = (session: string | null, number: number | null): string =>
  `turn-${number ?? 0}-${sha256(session ?? "").slice(0, 6)}`;

const nameOf = ({ number }: TurnOfWork) => (number === null ? "A turn" : `Turn ${number}`);

const agentOf = (session: Summary | undefined) => agentById(session?.source ?? "")?.name;

function promptsMarkup(turns: TurnOfWork[], scope: ReviewScope): Markup | false {
  const links = turns
    .filter(({ sessionId, prompt }) => sessionId !== null || prompt !== null)
    .map((turn) => {
      const session = scope.sessions.get(turn.sessionId ?? "");
      const label = [!scope.session && agentOf(session), nameOf(turn)].filter(Boolean).join(" · ");
      const text = html`<b>${label}</b> ${turn.prompt}`;
      if (!session) return html`<div>${text}</div>`;
      return html`<a href="${turnPath(session.id, turn.number)}" title="${turn.prompt}">${text}</a>`;
    });
  const others = links.slice(PROMPTS_SHOWN);
  return (
    links.length > 0 &&
    html`<div class="hunk-turns">${links.slice(0, PROMPTS_SHOWN)}${others.length > 0 && html`<details><summary>${others.length} more</summary>${others}</details>`}</div>`
  );
}

/**
 * Returns the address that undoes the checkpoints `ids` of `sources`, with `paths` only for those files. An undo
 * acts on one checkout, so there is no address for the changes of several.
 */
function undoAddress(scope: ReviewScope, sources: FileCheckpoints[], ids: number[], paths: string[] = []) {
  const [source] = sources;
  if (!source || sources.some(({ checkout }) => checkout !== source.checkout)) return undefined;
  if (!source.inUse && !scope.session) return undefined;
  const place = source.inUse
    ? { project: source.root }
    : { project: scope.project, session: scope.session, checkout: source.checkout };
  const [path, ...others] = new Set(paths);
  const renamed = others.join(PATH_SEPARATOR);
  return link("/undo", { ...place, checkpoints: formatNumberRanges(ids), path, renamed, back: scope.back });
}

/** `other` is the file under its other name, if it was renamed. Undoing only one of the two would lose the file. */
function fileActions(file: ChangedFile, other: ChangedFile | undefined, scope: ReviewScope): Markup {
  const own = file.details?.checkpoints ?? [];
  const sources = own.length > 0 ? [...own, ...(other?.details?.checkpoints ?? [])] : [];
  const undo = undoAddress(
    scope,
    sources,
    sources.flatMap(({ ids }) => ids),
    sources.flatMap(({ paths }) => paths),
  );
  const present = own.find(({ inUse, root, paths }) => inUse && existsSync(join(root, paths[0] ?? "")));
  const isText = file.change !== "deleted" && !file.binary && !isLinkPatch(file.patch);
  const blame = present && isText && link("/blame", { project: present.root, path: present.paths[0] });
  return html`${blame && html`<a href="${blame}">Blame</a>`}${undo && html`<a href="${undo}">Undo this file${other && ", under both names"}</a>`}`;
}

export function reviewedFiles(files: ChangedFile[], scope: ReviewScope, hasPrompts = true): ReviewedFile[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  return files.map((file) => {
    const { details, exact, overlaps } = file;
    const other = byPath.get(details?.renamedFrom ?? details?.renamedTo ?? "");
    const checkouts = details?.checkpoints.length ?? 0;
    return {
      ...file,
      status: details ?? {},
      notes: [
        overlaps && "A change built on someone else's edit, so the two overlap here.",
        !exact &&
          checkouts > 0 &&
          "Not all of this diff rests on confirmed checkpoints. An undo's preview shows what can be taken back.",
        checkouts > 1 && "This file was changed in several checkouts. Undo it by turn.",
      ],
      actions: fileActions(file, other, scope),
      aboutHunk: (index) => hasPrompts && promptsMarkup(details?.hunkTurns[index] ?? [], scope),
    };
  });
}

export function turnGroup(turn: TurnChanges, whole: ReviewScope): FileGroup {
  const { sessionId, number, prompt, time, checkpoints, files } = turn;
  const scope = { ...whole, session: sessionId ?? undefined };
  const session = scope.sessions.get(sessionId ?? "");
  const undo = undoAddress(
    scope,
    files.flatMap(({ details }) => details?.checkpoints ?? []),
    checkpoints,
  );
  const name = session ? html`<a href="${turnPath(session.id, number)}">${nameOf(turn)}</a>` : nameOf(turn);
  const of =
    session && !whole.session && html` of <a href="${sessionPath(session.id)}">${labelOf(session)}</a>`;
  const facts = [agentOf(session), localTime(time)].filter(Boolean).join(" · ");
  const markup = html`<div class="turn-heading"><div><h2>${prompt ?? "No prompt was recorded."}</h2><p class="note">${name}${of} · ${facts} · ${totalsOf(files)}</p></div>${undo && html`<a class="button" href="${undo}">Undo this turn</a>`}</div>`;
  return {
    files: reviewedFiles(files, scope, false),
    heading: {
      id: turnAnchor(sessionId, number),
      label: [nameOf(turn), prompt].filter(Boolean).join(": "),
      markup,
    },
  };
}
