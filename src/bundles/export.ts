import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { familyOf, findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { everyPattern } from "../config/layers.js";
import type { Copy } from "../exporters/copy.js";
import { DOCUMENTS, documentNamedBy, EXPORT_FORMATS, type ExportFormat } from "../exporters/formats.js";
import { checkChoice, TurnlogError, type Warning } from "../model/errors.js";
import { plural } from "../model/text.js";
import { type SecretFinder, secretFinder } from "../redaction/secrets.js";
import { asFileName } from "../sessions/names.js";
import { requireTranscript } from "../sessions/transcript.js";
import type { Home } from "../storage/home.js";
import { isPresent } from "../workspaces/root.js";
import { findSecrets, redactedCopy, type SecretFindings, sanitizedCopy, storedCopy } from "./copy.js";
import { writeDocument } from "./document.js";
import { makeExportFolder } from "./folder.js";
import { type Exported, exportBundle } from "./write.js";

export interface ExportOptions {
  /** The folder to export into, or the file to write if it ends in `.html` or `.md`. */
  out: string;
  /** By default what `out` ends in, else `jsonl`. It and `msgpack` give a bundle; `markdown` and `html` give one file to read. */
  to?: ExportFormat;
  /** Mask what looks like a secret, and keep only what a page shows. By default true for a page or Markdown, and false for a bundle. */
  redact?: boolean;
  /** Blank all content, and keep the structure. */
  sanitize?: boolean;
  /** Write nothing, and say what would be written. */
  dryRun?: boolean;
}

function checkOptions({ out, to = "jsonl", redact, sanitize }: ExportOptions): void {
  if (typeof out !== "string")
    throw new TurnlogError("bad_usage", '"out" must name the folder to export into.');
  if (redact && sanitize) {
    const advice = "The first masks secrets, and the second blanks all content.";
    throw new TurnlogError("bad_usage", `Give "redact" or "sanitize", not both. ${advice}`);
  }
  checkChoice("to", to, EXPORT_FORMATS);
}

/** A folder that exists is a folder, whatever its name ends in. */
function destination(context: StoreContext, { out, to }: ExportOptions) {
  const [path, named] = [context.path(out), documentNamedBy(out)];
  if (!named || statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return { format: to ?? "jsonl", folder: path };
  if (to === undefined || to === named) return { format: named, folder: dirname(path), file: path };
  throw new TurnlogError(
    "bad_usage",
    `${out} names a file of ${named}, but the format is ${to}. For a folder, end it with a slash.`,
  );
}

/** A masked copy goes by the user's patterns and those of the session's own project, whose file must be readable. */
async function finderForExport(context: StoreContext, workdir: string | null): Promise<SecretFinder> {
  if (!workdir || !isPresent(workdir)) return context.secretFinder();
  return secretFinder(everyPattern(await context.projectLayers(workdir)));
}

const holdsSecret = (name: string, find: SecretFinder, findings?: SecretFindings) =>
  find(name).length > 0 || [...(findings?.secrets ?? [])].some((secret) => name.includes(secret));

/** Notes which blobs an export asks for, and warns once of each that it cannot have. */
function countingBlobs(home: Home, copy: Copy) {
  const [read, missing] = [new Set<string>(), new Set<string>()];
  const blob: Copy["blob"] = (hash) => {
    const bytes = copy.blob(hash);
    if (typeof bytes === "string" && !missing.has(hash)) {
      home.warn({
        code: "damage",
        message: `${home.paths.blob(hash)} is ${bytes}, and is not in the export.`,
      });
    }
    (typeof bytes === "string" ? missing : read).add(hash);
    return bytes;
  };
  return { copy: { ...copy, blob }, read, missing };
}

function secretWarning(
  { secrets, first, unread }: SecretFindings,
  masked: boolean,
  exportedBlobs: Set<string>,
): Warning | undefined {
  const images = [...unread].filter((hash) => exportedBlobs.has(hash)).length;
  if (masked && images > 0) {
    const message = `Redacting cannot look into images, and the export has ${images}. Check them before you share it.`;
    return { code: "secret", message };
  }
  if (masked || !first) return undefined;
  const where = first.seq === undefined ? "the notes" : `record ${first.seq}`;
  const message = `The session holds what looks like ${plural(secrets.size, "secret")}, first in ${where} of ${first.id}, and this export is not masked. To share it, mask it.`;
  return { code: "secret", message, hint: "mask-export" };
}

export async function exportSession(
  context: StoreContext,
  reference: string,
  options: ExportOptions,
): Promise<Exported> {
  const { home } = context;
  checkOptions(options);
  const { format, folder, file } = destination(context, options);
  const { id, name, workdir } = await findSession(context, reference);
  const descendants = (await familyOf(context, id))
    .slice(1)
    .map((child) => requireTranscript(home, child.id));
  const isDocument = Object.hasOwn(DOCUMENTS, format);
  const redact = options.redact ?? isDocument;
  const masking = Boolean(redact || options.sanitize);
  // A page has no notes, but one may give away a secret that the page holds bare.
  const withNotes = masking || !isDocument;
  const stored = storedCopy(home, [requireTranscript(home, id), ...descendants], withNotes);
  const find = await (masking ? finderForExport(context, workdir) : context.secretFinder());
  const { dryRun } = options;
  makeExportFolder(folder, { dryRun });

  const findings = options.sanitize ? undefined : findSecrets(stored, find);
  const chosen = !findings
    ? sanitizedCopy(stored, find)
    : redact
      ? redactedCopy(stored, find, findings)
      : stored;
  const { copy, read, missing } = countingBlobs(home, chosen);
  const stem = (name && !(masking && holdsSecret(name, find, findings)) && asFileName(name)) || id;

  let path: string;
  if (format === "markdown" || format === "html") {
    const { extension, load } = DOCUMENTS[format];
    path = file ?? join(folder, `${stem}.${extension}`);
    writeDocument(path, (await load())(copy), copy.sessions[0].id, id, { dryRun });
  } else path = exportBundle(home, copy, { folder, stem, format, dryRun });

  const warning = findings && secretWarning(findings, masking, read);
  if (warning) home.warn(warning);
  return {
    path,
    sessions: copy.sessions.length,
    blobs: read.size,
    missingBlobs: [...missing],
    masked: copy.masked ?? null,
    secrets: findings?.secrets.size ?? null,
  };
}
