/**
 * How other processes reach a recorder. The socket is in a folder of the store that only its owner can
 * enter. A caller sends one byte to say what it wants, and after `input` the bytes for the program.
 * The recorder answers only to refuse them.
 */
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { createConnection, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { errno } from "../../model/errors.js";
import { FILE_MODE, makeFolder } from "../../storage/files.js";

const REQUESTS = { input: "i", stop: "s" };
export type SocketRequest = keyof typeof REQUESTS;

/** macOS has the lower limit. Node cuts a longer path without a word, and would bind somewhere else. */
const fits = (path: string) => Buffer.byteLength(path) <= 103;

/** A name for `path` that is short enough: itself, or a way through a link in a private folder. */
function shortcut(path: string): { address: string; remove(): void } {
  if (fits(path)) return { address: path, remove() {} };
  const base = fits(join(tmpdir(), "turnlog-XXXXXX", "s", basename(path))) ? tmpdir() : "/tmp";
  const folder = mkdtempSync(join(base, "turnlog-"));
  symlinkSync(dirname(path), join(folder, "s"));
  return {
    address: join(folder, "s", basename(path)),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

/** Only the holder of the session's lock may listen, so a socket that is already there is a dead one. */
export async function listen(
  path: string,
  handlers: Record<SocketRequest, (caller: Socket) => void>,
): Promise<() => void> {
  makeFolder(dirname(path));
  chmodSync(dirname(path), 0o700);
  rmSync(path, { force: true });

  const callers = new Set<Socket>();
  const server = createServer((caller) => {
    callers.add(caller);
    // A caller that vanishes is no concern of the program's.
    caller.on("error", () => caller.destroy()).on("close", () => callers.delete(caller));
    caller.once("data", (bytes) => {
      caller.pause().unshift(bytes.subarray(1));
      const request = bytes.toString("latin1", 0, 1);
      if (request === REQUESTS.input) handlers.input(caller);
      else if (request === REQUESTS.stop) handlers.stop(caller);
      else caller.destroy();
    });
  });
  const { address, remove } = shortcut(path);
  const close = () => {
    server.close();
    for (const caller of callers) caller.destroy();
    remove();
  };
  try {
    await once(server.listen(address), "listening");
    chmodSync(path, FILE_MODE);
  } catch (error) {
    close();
    throw error;
  }
  return close;
}

/** Gives nothing if no recorder on this machine is listening. */
export async function call(path: string, request: SocketRequest): Promise<Socket | undefined> {
  if (!existsSync(path)) return undefined;
  const { address, remove } = shortcut(path);
  try {
    const socket = createConnection(address);
    await once(socket, "connect");
    // The recorder hangs up when its program ends, which a caller learns from `writable`.
    socket.on("error", () => socket.destroy()).resume();
    socket.write(REQUESTS[request]);
    return socket;
  } catch (error) {
    if (errno(error) === "ENOENT" || errno(error) === "ECONNREFUSED") return undefined;
    throw error;
  } finally {
    remove();
  }
}
