import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkChoice } from "../model/errors.js";
import { FORMATS, type Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { checkConvertible, convertSession } from "../sessions/convert.js";
import type { DryRunOption } from "../sessions/preview.js";
import { transcriptFile } from "../sessions/transcript.js";

export async function convert(
  context: StoreContext,
  reference: string,
  to: Format,
  { dryRun }: DryRunOption = {},
): Promise<Summary> {
  checkChoice("to", to, FORMATS);
  const session = await findSession(context, reference);
  const { id } = session;
  if (dryRun) {
    await checkConvertible(context.home, id, to);
    const transcript = transcriptFile(context.home, id, to).path;
    return session.format === to ? session : { ...session, format: to, transcript, packed: false };
  }
  await convertSession(context.home, id, to);
  return findSession(context, id);
}
