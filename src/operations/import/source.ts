/** Another agent's session, as it was found in a file or a database. */

import type { Identity, Reader, SourceFile } from "../../agents/reader.js";
import { importedId } from "../../model/ids.js";
import type { Json } from "../../model/json.js";
import { MAX_DEPTH } from "../../model/limits.js";
import type { Lineage } from "../../model/records.js";

/** The deepest nesting allowed in a source line. A record stores the line a few levels down. */
export const LINE_DEPTH = MAX_DEPTH - 8;

/** A session that is not an append-only file of lines, and so must be read whole. */
export interface Snapshot {
  /** Changes whenever the lines change. */
  version: string;
  lines(): Json[];
  inDatabase?: true;
  /** The file had bytes that are not valid UTF-8. */
  misencoded?: boolean;
  /** For a log of changes, the numbers of the lines that could not be applied. */
  skipped?: number[];
}

export interface ForeignSource {
  kind: "foreign";
  path: string;
  file: SourceFile;
  reader: Reader;
  identity: Identity;
  snapshot?: Snapshot;
}

export const idOf = ({ reader, identity }: ForeignSource): string =>
  importedId(reader.source, identity.key ?? identity.sourceId);

export function sourceLineage({ reader, identity: { parentKey, forkKey } }: ForeignSource): Lineage {
  return {
    parentId: parentKey && importedId(reader.source, parentKey),
    forkedFrom: forkKey ? { id: importedId(reader.source, forkKey) } : undefined,
  };
}
