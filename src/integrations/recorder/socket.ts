/**
 * The Unix socket through which other processes reach a program's recorder, in a folder that only the store's
 * owner can enter. A client sends one request byte and, after `input`, the bytes for the program. The
 * recorder replies only to refuse input.
 *
 * Windows has named pipes instead, to which by default only their owner and administrators can write. The
 * pipe's name is random, so that nobody can take it first, and a file in the socket's place holds the name.
 */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createConnection, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { errno } from "../../model/errors.js";
import { FILE_MODE, ifPresent, makeFolder, removeFile, removeTree } from "../../storage/files.js";

const REQUESTS = { input: "i", stop: "s" };
export type SocketRequest = keyof typeof REQUESTS;

/** Whether a socket path is within macOS's limit, the lowest. Node silently truncates a longer path. */
const fits = (path: string) => Buffer.byteLength(path) <= 103;

/** Returns a short enough address for `path`: the path itself, or one through a temporary symlink. */
function shortcut(path: string): { address: string; remove(): void } {
  if (fits(path)) return { address: path, remove() {} };
  const base = fits(join(tmpdir(), "turnlog-XXXXXX", "s", basename(path))) ? tmpdir() : "/tmp";
  const folder = mkdtempSync(join(base, "turnlog-"));
  symlinkSync(dirname(path), join(folder, "s"));
  return {
    address: join(folder, "s", basename(path)),
    remove: () => removeTree(folder),
  };
}

/** Returns the named pipe whose random part is `name`, in the form that `shortcut` gives. */
const namedPipe = (name: string) => ({ address: `\\\\.\\pipe\\turnlog-${name}`, remove() {} });

/** Listens at `path`. The caller must hold the session's lock, so any existing socket is stale. */
export async function listen(
  path: string,
  handlers: Record<SocketRequest, (caller: Socket) => void>,
): Promise<() => void> {
  makeFolder(dirname(path));
  chmodSync(dirname(path), 0o700);
  removeFile(path);

  const callers = new Set<Socket>();
  const server = createServer((caller) => {
    callers.add(caller);
    // A client that disconnects abruptly must not affect the program.
    caller.on("error", () => caller.destroy()).on("close", () => callers.delete(caller));
    caller.once("data", (bytes) => {
      caller.pause().unshift(bytes.subarray(1));
      const request = bytes.toString("latin1", 0, 1);
      if (request === REQUESTS.input) handlers.input(caller);
      else if (request === REQUESTS.stop) handlers.stop(caller);
      else caller.destroy();
    });
  });
  const pipeName = process.platform === "win32" ? randomUUID() : undefined;
  const { address, remove } = pipeName ? namedPipe(pipeName) : shortcut(path);
  const close = () => {
    server.close();
    for (const caller of callers) caller.destroy();
    remove();
    if (pipeName) removeFile(path);
  };
  try {
    await once(server.listen(address), "listening");
    if (pipeName) writeFileSync(path, pipeName);
    chmodSync(path, FILE_MODE);
  } catch (error) {
    close();
    throw error;
  }
  return close;
}

/** Connects and sends a request. Returns undefined if no recorder on this machine is listening. */
export async function call(path: string, request: SocketRequest): Promise<Socket | undefined> {
  if (!existsSync(path)) return undefined;
  const { address, remove } =
    process.platform === "win32"
      ? namedPipe(ifPresent(() => readFileSync(path, "utf8")) ?? "")
      : shortcut(path);
  try {
    const socket = createConnection(address);
    await once(socket, "connect");
    // The recorder disconnects when its program ends. Callers detect that through `socket.writable`.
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
