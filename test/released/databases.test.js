// What a release stored in PostgreSQL opens, whole, in every later one. make-database.mjs saved these dumps.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SCHEMA_VERSION } from "../../src/postgres/schema.ts";
import { databaseSandboxes } from "../postgres/database.js";
import { TESTDATA } from "../support/sandbox.js";
import { sessionAnswersOf } from "./answers.js";

const database = databaseSandboxes();
const VERSIONS = Array.from({ length: SCHEMA_VERSION }, (_, index) => index + 1);

test.for(VERSIONS)(
  "a database of version %i gives the answers that it gave then, and goes on",
  async (version) => {
    const box = await database();
    const read = (name) => readFileSync(join(TESTDATA, `databases/version-${version}`, name), "utf8");
    await box.sql(`${read("dump.sql")}; ALTER SCHEMA turnlog RENAME TO ${box.schema}`);
    const store = await box.connect();
    expect(await sessionAnswersOf(store)).toMatchObject(JSON.parse(read("answers.json")));

    const session = await store.scope("user-12").session("chat");
    await session.append({ role: "user", content: "Why the timeout? \0 \ud83d" }, { id: "m1" });
    await session.append({ role: "user", content: "And the heron?" });
    expect(await session.messages()).toHaveLength(3);
    expect((await store.scope("user-12").search("heron")).total).toBe(1);
  },
);
