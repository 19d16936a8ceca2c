import type { LedgerRecord } from "../../files/entries.js";
import type { Checkout } from "../../files/ledger.js";
import type { RecordItem } from "../../storage/codec.js";
import { ownRecordsWith } from "../../storage/record-log.js";

/** The records that may mention a path, a session or a blob, oldest first, up to the offset `end`. */
export const locateRecords = (
  { home, id }: Checkout,
  text: string,
  end?: number,
): RecordItem<LedgerRecord>[] => ownRecordsWith(home, home.paths.ledger(id), text, end);

export const recordsWith = (checkout: Checkout, text: string): LedgerRecord[] =>
  locateRecords(checkout, text).map(({ record }) => record);
