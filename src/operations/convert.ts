import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkChoice } from "../model/errors.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import { FORMATS, type Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { checkConvertible, convertSession } from "../sessions/convert.js";
import { transcriptFile } from "../sessions/transcript.js";

export async function convert(
  context: StoreContext,
  reference: string,
  to: Format,
  options: DryRunOption,
): Promise<Summary> {
  checkOptions("convert", DRY_RUN_ONLY, options);
  checkChoice("to", to, FORMATS);
  const session = await findSession(context, reference);
  const { id } = session;
  if (options.dryRun) {
    await checkConvertible(context.home, id, to);
    const transcript = transcriptFile(context.home, id, to).path;
    return session.format === to ? session : { ...session, format: to, transcript, packed: false };
  }
  await convertSession(context.home, id, to);
  return findSession(context, id);
}
