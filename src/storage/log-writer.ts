import {
  closeSync,
  constants,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { TurnlogError } from "../model/errors.js";
import { type Codec, readBackwards } from "./codec.js";
import { viewing } from "./file-view.js";
import { flushFolder, openCreating } from "./files.js";
import type { Home } from "./home.js";
import { flushElsewhere, flushHere } from "./pace.js";

/**
 * Appends to a log, whose lock the caller holds. Writes are synchronous, which orders them without a queue,
 * and an append is durable as soon as its flush returns. Only the flush can be left to another thread.
 */
export class LogWriter {
  readonly path: string;
  readonly #fd: number;
  readonly #flush: boolean;
  #size: number;
  #separator: Buffer | undefined;
  /** The state to roll back to if flushing the pending appends fails. */
  #pending: { size: number; separator: Buffer | undefined } | undefined;

  /** Opens or creates a log. Cuts off an unfinished last record, which would corrupt the next one. */
  constructor(home: Home, path: string, codec: Codec) {
    this.path = path;
    this.#flush = home.flush;
    this.#fd = openCreating(path, constants.O_RDWR | constants.O_CREAT, home.flush);
    try {
      this.#size = viewing(path, (view) => {
        const [last] = readBackwards(view, codec);
        const size = last?.kind === "torn" ? last.offset : view.size;
        if (size < view.size) this.#cut(home, size, view.bytes(size, view.size - size));
        this.#separator = codec.separator(view, size);
        return size;
      });
      if (this.#size === 0 && home.flush) flushFolder(dirname(path));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get size(): number {
    return this.#size;
  }

  /** Appends all of `bytes`, or none if the disk fails. With `flushLater`, call `flushPending` afterwards. */
  append(bytes: Buffer, flushLater = false): void {
    const { size, nlink } = fstatSync(this.#fd);
    if (size !== this.#size || nlink === 0) {
      // Writing now would overwrite another program's bytes, or go to a file that has been deleted.
      const message = `${this.path} was changed or replaced while it was open. Open it again to go on.`;
      throw new TurnlogError("conflict", message);
    }
    const data = this.#separator ? Buffer.concat([this.#separator, bytes]) : bytes;
    try {
      for (let done = 0; done < data.length; ) {
        done += writeSync(this.#fd, data, done, data.length - done, size + done);
      }
      if (this.#flush && !flushLater) flushHere(() => this.flush());
    } catch (error) {
      ftruncateSync(this.#fd, size);
      throw error;
    }
    if (flushLater) this.#pending ??= { size, separator: this.#separator };
    this.#size += data.length;
    this.#separator = undefined;
  }

  flush(): void {
    fdatasyncSync(this.#fd);
  }

  /** Flushes on another thread, and undoes the pending appends on failure. Make no other call meanwhile. */
  async flushPending(): Promise<void> {
    const before = this.#pending;
    if (!before) return;
    this.#pending = undefined;
    try {
      await flushElsewhere(() => promisify(fdatasync)(this.#fd));
    } catch (error) {
      ftruncateSync(this.#fd, before.size);
      this.#size = before.size;
      this.#separator = before.separator;
      throw error;
    }
  }

  close(): void {
    closeSync(this.#fd);
  }

  #cut(home: Home, size: number, tail: Buffer): void {
    const kept = home.paths.torn(this.path);
    const fd = openCreating(kept, "a");
    try {
      writeFileSync(fd, tail);
      if (home.flush) fdatasyncSync(fd);
    } finally {
      closeSync(fd);
    }
    if (home.flush) flushFolder(dirname(kept));
    ftruncateSync(this.#fd, size);
    home.warn({
      code: "torn_tail",
      message: `${this.path} ended in a record that was never finished. Its ${tail.length} bytes are now in ${kept}.`,
    });
  }
}
