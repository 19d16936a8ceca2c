// npm run build && node test/released/make-database.mjs
// Saves a dump of the current PostgreSQL schema in testdata/, with its answers. Run it once for each version.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openPostgresStore } from "../../dist/lib/postgres/index.js";
import { SCHEMA_VERSION } from "../../dist/lib/postgres/schema.js";
import { startPostgres } from "../support/postgres.js";
import { sessionAnswersOf } from "./answers.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const destination = here(`../../testdata/databases/version-${SCHEMA_VERSION}`);
if (existsSync(destination)) throw new Error(`${destination} stands for what users have. Do not replace it.`);

const server = await startPostgres();
try {
  const env = { HOME: destination };
  const store = await openPostgresStore({ url: server.url, env, settings: { usagePersist: true } });
  await store.import(here("../../testdata/stores/format-3/bundle"));
  for (const ephemeral of [false, true]) {
    const session = await store.scope("user-12").session("chat", { ephemeral, metadata: { plan: "free" } });
    await session.append({ role: "user", content: "Why the timeout? \0 \ud83d" }, { id: "m1" });
    await session.append({ role: "assistant", content: "The limit is low.", usage: { input: 9, output: 5 } });
    await session.close();
  }
  const answers = await sessionAnswersOf(store);
  await store.close();
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", "--schema=turnlog", server.url], {
    encoding: "utf8",
  });
  mkdirSync(destination, { recursive: true });
  // Without comments, psql's own commands and the name of the process that wrote each session.
  const plain = dump
    .replace(/^(?:--|\\(?:un)?restrict).*\n/gm, "")
    .replace(/'process \d+ on [^']*'/g, "NULL");
  writeFileSync(join(destination, "dump.sql"), plain);
  writeFileSync(join(destination, "answers.json"), `${JSON.stringify(answers, null, 1)}\n`);
} finally {
  await server.remove();
}
