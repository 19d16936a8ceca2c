import type { LedgerRecord } from "../../files/entries.js";
import type { Checkout } from "../../files/ledger.js";
import type { RecordItem } from "../../storage/codec.js";
import { ownRecordsWith } from "../../storage/record-log.js";

/** Returns the checkpoint-log records that may contain `text`, oldest first, up to byte offset `end`. */
export const locateRecords = (
  { home, id }: Checkout,
  text: string,
  end?: number,
): RecordItem<LedgerRecord>[] => ownRecordsWith(home, home.paths.ledger(id), text, end);
