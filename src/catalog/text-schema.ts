/**
 * The full-text index: one row for each message, holding words but no text. `places` leads from a row to
 * its session and its record's offset. Rows are numbered densely and the bulk of the words go in the
 * first column, because FTS5 stores each occurrence as a difference of row numbers and, for any other
 * column, two bytes more. A session's rows lie between its `first` and `last`, which spares `places` an index.
 */

export const TEXT_SCHEMA = `
  CREATE TABLE indexed (n INTEGER PRIMARY KEY, id TEXT UNIQUE, stamp TEXT, label TEXT, bookmark TEXT,
    first INTEGER, last INTEGER);
  CREATE INDEX indexed_stamps ON indexed (id, stamp);
  CREATE TABLE places (row INTEGER PRIMARY KEY, n INTEGER, at INTEGER);
  CREATE VIRTUAL TABLE text USING fts5(tool, talk, label, tokenize = 'ascii', content = '', contentless_delete = 1);
  INSERT INTO text (text, rank) VALUES ('hashsize', 8000000), ('automerge', 16), ('crisismerge', 48)`;

/** The offset of the row that holds a session's name and title. */
export const LABEL = -1;
