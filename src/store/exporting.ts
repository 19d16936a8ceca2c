import { type Exported, exportBundle } from "../bundles/export.js";
import { checkChoice } from "../model/errors.js";
import { FORMATS, type Format } from "../model/records.js";
import { asFileName } from "../sessions/names.js";
import { requireTranscript } from "../sessions/transcript.js";
import type { Context } from "./context.js";
import { familyOf, findSession } from "./listing.js";

export interface ExportOptions {
  /** The folder to export into. */
  out: string;
  /** `jsonl` unless given. */
  to?: Format;
}

export async function exportSession(
  context: Context,
  reference: string,
  options: ExportOptions,
): Promise<Exported> {
  const { home } = context;
  const { to: format = "jsonl" } = options;
  checkChoice("to", format, FORMATS);
  const { id, name } = await findSession(context, reference);
  const descendants = (await familyOf(context, id))
    .slice(1)
    .map((child) => requireTranscript(home, child.id));
  const stem = (name && asFileName(name)) || id;
  return exportBundle(home, [requireTranscript(home, id), ...descendants], {
    folder: context.path(options.out),
    stem,
    format,
  });
}
