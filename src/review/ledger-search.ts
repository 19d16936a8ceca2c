import type { LedgerRecord } from "../checkpoints/entries.js";
import type { Site } from "../checkpoints/ledger.js";
import { ownRecordsWith } from "../storage/record-log.js";

/** The records that may mention a path, a session or a blob, oldest first. The others are not even decoded. */
export const recordsWith = ({ home, id }: Site, text: string): LedgerRecord[] => [
  ...ownRecordsWith<LedgerRecord>(home, home.paths.ledger(id), text),
];
