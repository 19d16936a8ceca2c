/** The storage operations that a remote must support. Keys use `/`, and only turnlog generates them. */
import { TurnlogError } from "../../../model/errors.js";

export interface ObjectStore {
  /** Returns undefined if there is no such object. Throws if the object is over `limit` bytes. */
  get(key: string, limit: number): Promise<Buffer | undefined>;
  /** The object appears whole or not at all, and is durable once this resolves. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Succeeds even if the object is already gone. */
  remove(key: string): Promise<void>;
  /** Returns the size of each object and folder directly in `folder`, by name. */
  list(folder: string): Promise<Map<string, number>>;
  /** Whether any response has shown that the server keeps old versions of replaced or removed objects. */
  keepsVersions(): boolean;
  /** Removes old versions of the objects in these folders. Returns false if the server lists no versions. */
  removeOldVersions(folders: string[]): Promise<boolean>;
  close(): void;
}

export const overLimit = (where: string, limit: number): TurnlogError =>
  new TurnlogError(
    "too_large",
    `${where} is over ${limit} bytes, so it is not the object that turnlog wrote. Restore the original object.`,
  );
