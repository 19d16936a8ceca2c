import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../src/storage/sqlite.ts";
import { sandbox } from "../support/sandbox.js";

function indexed() {
  const box = sandbox();
  box.append("work", [
    { role: "user", content: "first" },
    { role: "user", content: "heron", usage: { input: 1 } },
  ]);
  const { transcript } = box.json(["--inspect-session"]);
  utimesSync(transcript, 1e9, 1e9);
  box.ok(["--search-sessions", "heron"]);
  const zero = (word) =>
    writeFileSync(
      transcript,
      readFileSync(transcript, "latin1").replace(word, "\0".repeat(word.length)),
      "latin1",
    );
  return { box, transcript, zero };
}

test("a search, a total and a list that a damaged session may be missing from say so", () => {
  const { box, zero } = indexed();
  for (const word of ["header", "heron"]) zero(word);
  for (const args of [["--search-sessions", "heron"], ["--usage"], ["--list-sessions"]])
    expect(box.run(args).stderr).toContain("is damaged");
});

test("a match that has rotted since it was indexed is reported", () => {
  const { box, transcript, zero } = indexed();
  zero("heron");
  utimesSync(transcript, 1e9, 1e9);
  expect(box.run(["--search-sessions", "heron"]).stderr).toContain("is damaged");
});

test("an index with a row that is no longer JSON is built again", () => {
  const { box } = indexed();
  const db = new Database(join(box.home, "index.db"));
  db.exec("UPDATE sessions SET readable = 0, summary = substr(summary, 2)");
  db.close();
  expect(box.json(["--list-sessions"]).sessions).toMatchObject([{ name: "work" }]);
});

test("a summary that has rotted in the index is not believed, so it cannot have a session pruned", () => {
  const { box } = indexed();
  const db = new Database(join(box.home, "index.db"));
  const year = new Date().getUTCFullYear();
  db.exec(`UPDATE sessions SET summary = replace(summary, '"${year}-', '"${year - 8}-')`);
  db.close();
  box.ok(["--prune-sessions", "--older-than", "365", "--include-recent", "--delete", "--yes"]);
  const [{ updatedAt }] = box.json(["--list-sessions"]).sessions;
  expect(updatedAt).toMatch(String(year));
});

test("an index whose segments another connection has merged is not taken for damaged", async () => {
  const box = sandbox();
  const store = await box.open();
  for (const name of ["one", "two"]) {
    box.append(name, [{ role: "user", content: `heron ${name}` }]);
    await store.search("heron");
  }
  const other = new Database(`${box.home}/index.db`);
  other.exec("INSERT INTO text (text) VALUES ('optimize')");
  other.close();
  expect((await store.doctor()).findings).toEqual([]);
});

test("a SyntaxError in a query is the query's own, and costs no index", async () => {
  const { box } = indexed();
  const { catalog } = (await box.open()).context;
  let runs = 0;
  const query = () => {
    runs++;
    return JSON.parse("{");
  };
  expect(() => catalog.read(query)).toThrow(SyntaxError);
  expect([runs, box.warnings]).toEqual([1, []]);
});
