import { randomBytes } from "node:crypto";
import pg from "pg";
import { afterAll, onTestFinished } from "vitest";
import { openPostgresStore } from "../../src/postgres/index.ts";
import { startPgBouncer, startPostgres } from "../support/postgres.js";
import { needs, sandbox } from "../support/sandbox.js";

/** The ways to reach a database, as cases for `describe.for`. */
export const ROUTES = [
  { route: "directly", pooled: false },
  { route: "through PgBouncer", pooled: true },
];

/**
 * Gives a test file one server, which starts when a test first needs it. Returns a function that makes a
 * sandbox with a schema of its own on that server, or skips the test if PostgreSQL is not installed. With
 * `pooled`, the sandbox's stores connect through PgBouncer. Either way, `address` is where they connect.
 */
export function databaseSandboxes() {
  let starting;
  let startingPooler;
  afterAll(async () => {
    await (await startingPooler)?.remove();
    await (await starting)?.remove();
  });
  return async (variables, { pooled = false } = {}) => {
    needs("postgres");
    if (pooled) needs("pgbouncer");
    const box = sandbox(variables);
    starting ??= startPostgres();
    const server = await starting;
    if (pooled) startingPooler ??= startPgBouncer(server);
    const address = pooled ? await startingPooler : server;
    const schema = `test_${randomBytes(6).toString("hex")}`;
    return Object.assign(box, {
      server,
      address,
      schema,
      /** Opens a store on the sandbox's schema. Each store stands for another machine. */
      async connect(options = {}) {
        const store = await openPostgresStore({
          url: options.pool ? undefined : address.url,
          schema,
          // No statement times out because the machine is slow.
          timeoutMs: 600_000,
          env: box.env,
          cwd: box.cwd,
          onWarning: (warning) => box.warnings.push(warning),
          ...options,
        });
        onTestFinished(() => store.close());
        return store;
      },
      /** Runs SQL as an operator would, and returns the rows. */
      async sql(text, values) {
        const client = new pg.Client(server.url);
        await client.connect();
        try {
          await client.query(`SET search_path = ${schema}`);
          return (await client.query(text, values)).rows;
        } finally {
          await client.end();
        }
      },
    });
  };
}

/**
 * Returns a row for `describe.each` for each kind of store: its name, and a function that makes a sandbox
 * whose `open` gives that kind.
 */
export function bothStores() {
  const database = databaseSandboxes();
  async function inDatabase(variables) {
    const box = await database(variables);
    return Object.assign(box, { open: box.connect });
  }
  return [
    ["files", async (variables) => sandbox(variables)],
    ["PostgreSQL", inDatabase],
  ];
}

/** Opens a store, and returns it with a function that says how many bytes it has read from the database. */
export async function metered(box) {
  const pool = new pg.Pool({ connectionString: box.server.url });
  onTestFinished(() => pool.end());
  const sockets = [];
  pool.on("connect", ({ connection }) => sockets.push(connection.stream));
  const bytesRead = () => sockets.reduce((sum, socket) => sum + socket.bytesRead, 0);
  return { store: await box.connect({ pool }), bytesRead };
}

/** Returns the bytes that a turn reads, at most, in a conversation's first third and at its end. */
export async function turnCosts(bytesRead, turn, turns = 45) {
  const costs = [];
  for (let number = 100; number < 100 + turns; number++) {
    const before = bytesRead();
    await turn(number);
    costs.push(bytesRead() - before);
  }
  return { early: Math.max(...costs.slice(5, turns / 3)), late: Math.max(...costs.slice(-10)) };
}
