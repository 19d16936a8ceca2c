/** Reads Kilo's database and exports, which are in opencode's format. */
import { database } from "../opencode/database.js";
import { reader as opencode, unfoldExport } from "../opencode/reader.js";
import type { Reader } from "../reader.js";

/** The tables of the message board that a session's agents share. Their calls have the same text. */
const BOARD_TABLES = ["kilo_board", "kilo_board_message"];

export const reader: Reader = {
  ...opencode,
  source: "kilo",
  mistakenFor: ["opencode"],
  unfold: (document) => unfoldExport(document, "kilo"),
  database: {
    ...database,
    newerTables: [...database.tables, ...BOARD_TABLES],
    otherTables: [...(database.otherTables ?? []), ...(database.newerTables ?? [])],
  },
};
