import type { LedgerRecord } from "../checkpoints/entries.js";
import type { Site } from "../checkpoints/ledger.js";
import type { LogRecord } from "../storage/codec.js";
import { ownRecordsWith } from "../storage/record-log.js";

/** The records that may mention a path, a session or a blob, oldest first, up to the offset `end`. */
export const locateRecords = ({ home, id }: Site, text: string, end?: number): LogRecord<LedgerRecord>[] =>
  ownRecordsWith(home, home.paths.ledger(id), text, end);

export const recordsWith = (site: Site, text: string): LedgerRecord[] =>
  locateRecords(site, text).map(({ record }) => record);
