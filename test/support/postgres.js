/** Starts a throwaway PostgreSQL or PgBouncer on loopback. `initdb`, `postgres` and `pgbouncer` must be on PATH. */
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

/**
 * Runs `start` with a free port, or first with the `wanted` one. Another process may take the port first, so
 * that is tried again.
 */
export async function onFreePort(start, wanted) {
  for (let tries = 5; ; tries--) {
    try {
      return await start((tries === 5 && wanted) || (await freePort()));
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
  const server = {
    /** Where the server listens. Undefined while it is stopped. */
    port: undefined,
    url: undefined,
    /** `SIGINT` is a clean shutdown. After `SIGQUIT`, the next start recovers as from a crash. */
    async stop(signal = "SIGINT") {
      server.port = undefined;
      running.child.kill(signal);
      await running.ended;
    },
    /** The port changes if it was taken meanwhile, so a test that restarts the server uses `faultyProxy`. */
    async start() {
      await onFreePort(async (port) => {
        running = { ...(await launch(port)), port };
      }, running?.port);
      server.port = running.port;
      server.url = urlAt(running.port);
    },
    async remove() {
      await server.stop("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/**
 * Starts PgBouncer in transaction mode in front of `server`. It has few connections to the server and uses
 * them in turn, so that whatever a client left on a connection is gone by its next statement.
 */
export async function startPgBouncer(server) {
  const folder = serverFolder();
  writeFileSync(join(folder, "users"), `"app" "${PASSWORD}"\n`);
  return onFreePort(async (port) => {
    const config = `
      [databases]
      postgres = host=127.0.0.1 port=${server.port}
      [pgbouncer]
      listen_addr = 127.0.0.1
      listen_port = ${port}
      unix_socket_dir =
      auth_type = md5
      auth_file = users
      pool_mode = transaction
      default_pool_size = 3
      min_pool_size = 3
      server_round_robin = 1
      server_reset_query_always = 1
      max_client_conn = 200`;
    writeFileSync(join(folder, "pgbouncer.ini"), config.replace(/^ +/gm, ""));
    const { child, ended } = await startServer("pgbouncer", ["pgbouncer.ini"], folder, /process up/);
    return {
      port,
      url: urlAt(port),
      async remove() {
        child.kill("SIGKILL");
        await ended;
        rmSync(folder, { recursive: true, force: true });
      },
    };
  });
}
