/** The little that a remote must be able to do. Keys have `/` on every platform, and only turnlog makes them up. */
import { TurnlogError } from "../../../model/errors.js";

export interface ObjectStore {
  /** Nothing if there is no such object. One over `limit` bytes is refused. */
  get(key: string, limit: number): Promise<Buffer | undefined>;
  /** The object appears whole or not at all, and is durable once this resolves. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** It is no error if the object is gone already. */
  remove(key: string): Promise<void>;
  /** The objects and folders directly in a folder: the size of each, by its name. */
  list(folder: string): Promise<Map<string, number>>;
  /** Whether an answer has shown that objects which are replaced or removed stay as old versions. */
  keepsVersions(): boolean;
  /** Removes the old versions of the objects under these folders. Returns false if the server lists no versions. */
  removeOldVersions(folders: string[]): Promise<boolean>;
  close(): void;
}

export const overLimit = (where: string, limit: number): TurnlogError =>
  new TurnlogError(
    "too_large",
    `${where} is over ${limit} bytes, so it is not the object that turnlog wrote. Put that one back.`,
  );
