import { costOf } from "../../model/figures.js";
import { DIGEST_OPTIONS } from "../../operations/digest/digest.js";
import {
  type Digest,
  type DigestSession,
  headline,
  linesPhrase,
  NO_FOLDER,
  periodPhrase,
  uncommittedFiles,
  uncommittedPhrase,
} from "../../operations/digest/report.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { offerSync } from "../print/imports.js";
import { STATE_STYLES } from "../print/session-columns.js";
import { type Column, printTable, TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

/** A terminal narrower than this gets only the start of each id, which commands accept, and no agent. */
const WIDE_TERMINAL = 120;
const SHORT_ID = 8;

function columnsFor(out: Output, sessions: DigestSession[]): Column<DigestSession>[] {
  const isWide = (out.terminal?.columns || WIDE_TERMINAL) >= WIDE_TERMINAL;
  const mark = (session: DigestSession) => (uncommittedFiles(session).length > 0 ? "*" : "");
  const columns: (Column<DigestSession> | false)[] = [
    { title: "ID", value: ({ id }) => (isWide ? id : id.slice(0, SHORT_ID)), style: () => "cyan" },
    sessions.some(({ branch }) => branch !== null) && {
      title: "BRANCH",
      value: ({ branch }) => branch ?? "-",
      max: isWide ? 24 : 12,
      min: isWide ? 16 : 8,
    },
    {
      title: "ENDED",
      // Capitals make unfinished work stand out where there is no colour.
      value: ({ ended }) => (ended === "answered" ? ended : ended.toUpperCase()),
      style: ({ ended }) => STATE_STYLES[ended],
    },
    { title: "ASKED", value: ({ title }) => title ?? "-", max: TITLE_WIDTH, min: 12 },
    isWide && { title: "AGENT", value: ({ source }) => source, max: 12 },
    { title: "FILES", value: (each) => `${mark(each)}${each.files.length || "-"}`, right: true },
    { title: "LINES", value: (each) => (each.files.length > 0 ? linesPhrase(each) : "-"), right: true },
    { title: "COST", value: ({ usage }) => costOf(usage) ?? "-", right: true },
  ];
  return columns.filter((column) => column !== false);
}

async function printDigest(out: Output, report: Digest): Promise<void> {
  out.line(out.paint("bold", `Work ${periodPhrase(report)}: ${headline(report)}`));
  for (const repository of report.repositories) {
    const sessions = report.sessions.filter((session) => session.repository === repository.path);
    const uncommitted = uncommittedPhrase(repository);
    const name = out.paint("bold", safeLine(repository.path ?? NO_FOLDER));
    out.line(`\n${name}${uncommitted ? `: ${uncommitted}` : ""}`);
    await printTable(out, columnsFor(out, sessions), sessions);
  }
  if (report.sessions.some((session) => uncommittedFiles(session).length > 0))
    out.line(out.paint("dim", "* Some of these files are uncommitted."));
}

export const digest = defineCommand({
  about: "show what the agents did since yesterday, what is unfinished, and what it cost",
  options: DIGEST_OPTIONS,
  async run({ options, out, store }) {
    const report = await (await store()).digest({ ...options, mask: out.masker !== undefined });
    if (out.json) return out.value(report);
    // The Markdown is already masked. A second pass would take an escaped marker for a secret.
    if (report.markdown !== undefined) out.writeExact(report.markdown);
    else if (report.sessions.length > 0) await printDigest(out, report);
    else out.line(`No sessions ${periodPhrase(report)}.`);
    await offerSync(out, await store());
  },
});
