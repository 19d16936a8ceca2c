/** Renders a digest as Markdown for a stand-up. Every stored text is escaped, so it stays text. */
import { costOf } from "../../model/figures.js";
import { plural } from "../../model/text.js";
import { isRoutine } from "../../sessions/title.js";
import { visible } from "../export/labels.js";
import type { Digest, DigestRepository, DigestSession } from "./report.js";
import {
  ENDING_PHRASES,
  headline,
  linesPhrase,
  NO_FOLDER,
  periodPhrase,
  uncommittedFiles,
  uncommittedPhrase,
} from "./report.js";

const PROMPTS_SHOWN = 3;
const FILES_SHOWN = 5;

/** Matches a command to the agent's program, such as `/exit`, which asks for no work. */
const HOST_COMMAND =
  /^\/(?:exit|quit|clear|compact|model|resume|rename|login|logout|config|status|cost|context|usage|help|mcp|permissions|plugin|theme)(?: |$)/;
/** Matches a code span, whose content Markdown leaves alone, or else a character that would be markup where it is. */
const MARKUP =
  /(?<!\S)`[^`]+`(?!`)|[`~$]|\\(?![\p{L}\p{N} ])|(?<! )\*|\*(?! )|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|&(?=#?\w+;)|(?<=\])\(|#$|<(?![ =])/gu;

/** Escapes text as one line. A stand-up is often pasted as plain text, so only what would be markup is escaped. */
const markdownLine = (text: string) =>
  visible(text)
    .replace(/\s+/g, " ")
    // A backslash before `<` would not do, since a bare URL can take the backslash for its own.
    .replace(MARKUP, (found) => (found.length > 1 ? found : found === "<" ? "&lt;" : `\\${found}`));

/** Joins the first `most` texts, and counts the rest. */
function someOf(texts: string[], most: number, separator: string): string {
  const more = texts.length > most ? [`and ${texts.length - most} more`] : [];
  return [...texts.slice(0, most).map(markdownLine), ...more].join(separator);
}

function sessionLines(session: DigestSession): string[] {
  const { id, title, source, ended, files, asked, usage } = session;
  const changed = files.length > 0 && `${plural(files.length, "file")}, ${linesPhrase(session)}`;
  const facts = [markdownLine(source), changed, costOf(usage)].filter(Boolean).join(", ");
  // The ending comes first, so that a title such as "1. Fix it" cannot start a list of its own.
  const ending = ended === "answered" ? "Answered:" : `**Unfinished, ${ENDING_PHRASES[ended]}:**`;
  const prompts = asked.flatMap(({ prompt }) =>
    prompt === title || isRoutine(prompt) || HOST_COMMAND.test(prompt) ? [] : prompt,
  );
  const uncommitted = uncommittedFiles(session);
  return [
    `- ${ending} ${markdownLine(title ?? id)} (${facts})`,
    prompts.length > 0 && `  - Also asked: ${someOf(prompts, PROMPTS_SHOWN, " · ")}`,
    uncommitted.length > 0 && `  - Uncommitted: ${someOf(uncommitted, FILES_SHOWN, ", ")}`,
  ].filter((line) => line !== false);
}

function repositoryBlocks(repository: DigestRepository, sessions: DigestSession[]): string[] {
  // A stand-up is read by others, so the heading has the folder's name, and not its path.
  const name = repository.path?.split(/[/\\]/).findLast(Boolean) ?? repository.path ?? NO_FOLDER;
  const uncommitted = uncommittedPhrase(repository);
  return [
    `## ${markdownLine(name)}${uncommitted ? ` (${uncommitted})` : ""}`,
    ...repository.branches.flatMap((branch) => {
      const lines = sessions.filter(({ id }) => branch.sessions.includes(id)).flatMap(sessionLines);
      const isUnnamed = branch.name === null && repository.branches.length === 1;
      return [...(isUnnamed ? [] : [`### ${markdownLine(branch.name ?? "No branch")}`]), lines.join("\n")];
    }),
  ];
}

export function toMarkdown(digest: Digest): string {
  const blocks = [
    `# Work ${periodPhrase(digest)}`,
    headline(digest),
    ...digest.repositories.flatMap((repository) => repositoryBlocks(repository, digest.sessions)),
  ];
  return `${blocks.join("\n\n")}\n`;
}
