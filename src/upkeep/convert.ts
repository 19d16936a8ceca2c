import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkChoice } from "../model/errors.js";
import { FORMATS, type Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { convertSession } from "../sessions/convert.js";

export async function convert(context: StoreContext, reference: string, to: Format): Promise<Summary> {
  checkChoice("to", to, FORMATS);
  const { id } = await findSession(context, reference);
  await convertSession(context.home, id, to);
  return findSession(context, id);
}
