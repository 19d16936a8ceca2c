/** Starts a throwaway PostgreSQL on loopback. `initdb` and `postgres` must be on PATH. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const PASSWORD = "c0rrect/h@rse";
const NOBODY = 65534;

/** PostgreSQL and PgBouncer refuse to run as root. */
export const unprivileged = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

/** Makes a folder that a server started with `unprivileged` may write. */
export function serverFolder() {
  const folder = mkdtempSync(join(tmpdir(), "turnlog-server-"));
  if (unprivileged.uid) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Starts a server, and resolves once its log matches `ready`. Rejects with the log if it exits first. */
export function startServer(program, args, cwd, ready) {
  const child = spawn(program, args, { cwd, ...unprivileged, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "close");
  let log = "";
  return new Promise((resolve, reject) => {
    child.stderr.setEncoding("utf8").on("data", (text) => {
      log = (log + text).slice(-4000);
      if (ready.test(log)) resolve({ child, ended });
    });
    ended.then(() => reject(new Error(`${program} exited: ${log}`)), reject);
  });
}

/** Runs `start` with a free port. Another process may take the port first, so that is tried again. */
export async function onFreePort(start) {
  for (let tries = 5; ; tries--) {
    try {
      return await start(await freePort());
    } catch (error) {
      if (tries === 1 || !/already in use/i.test(error.message)) throw error;
    }
  }
}

export const urlAt = (port) => `postgres://app:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;

/** `settings` are those of postgresql.conf. Flushing is off unless they turn it on. */
export async function startPostgres(settings = {}) {
  const folder = serverFolder();
  writeFileSync(join(folder, "password"), PASSWORD);
  const flags = [
    "-D",
    "data",
    "-U",
    "app",
    "-A",
    "md5",
    "--pwfile=password",
    "-E",
    "UTF8",
    "--no-locale",
    "-N",
  ];
  execFileSync("initdb", flags, { cwd: folder, ...unprivileged, stdio: "pipe" });
  const launch = (port) => {
    const all = {
      port,
      listen_addresses: "127.0.0.1",
      unix_socket_directories: "",
      fsync: "off",
      ...settings,
    };
    const args = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    return startServer("postgres", ["-D", "data", ...args], folder, /ready to accept connections/);
  };
  let running;
  const port = await onFreePort(async (port) => {
    running = await launch(port);
    return port;
  });
  const server = {
    port,
    url: urlAt(port),
    /** `SIGINT` is a clean shutdown. After `SIGQUIT`, the next start recovers as from a crash. */
    async stop(signal = "SIGINT") {
      running.child.kill(signal);
      await running.ended;
    },
    async start() {
      running = await launch(port);
    },
    async remove() {
      await server.stop("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  return server;
}
