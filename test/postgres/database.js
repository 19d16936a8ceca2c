import { randomBytes } from "node:crypto";
import pg from "pg";
import { afterAll, onTestFinished } from "vitest";
import { openPostgresStore } from "../../src/postgres/index.ts";
import { startPostgres } from "../support/postgres.js";
import { needs, sandbox } from "../support/sandbox.js";

/**
 * Gives a test file one server, which starts when a test first needs it. Returns a function that makes a
 * sandbox with a schema of its own on that server, or skips the test if PostgreSQL is not installed.
 */
export function databaseSandboxes() {
  let starting;
  afterAll(async () => (await starting)?.remove());
  return async (variables) => {
    needs("postgres");
    const box = sandbox(variables);
    starting ??= startPostgres();
    const server = await starting;
    const schema = `test_${randomBytes(6).toString("hex")}`;
    return Object.assign(box, {
      server,
      schema,
      /** Opens a store on the sandbox's schema. Each store stands for another machine. */
      async connect(options = {}) {
        const store = await openPostgresStore({
          url: options.pool ? undefined : server.url,
          schema,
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
