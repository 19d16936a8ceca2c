// Listing and searching, as whole processes with the freshness check on. Needs ripgrep on the PATH.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { RARE_WORD } from "../corpus.mjs";

export default function catalog(bench) {
  bench.exec("rg", ["--version"]);
  const store = bench.store();
  const { folder, sessions, bytes } = bench.corpus();
  const megabytes = (count) => `${Math.round(count / 1e6)} MB`;
  const ripgrep = (word) => bench.exec("rg", ["-l", "-j2", "--hidden", word, folder]);

  const found = JSON.parse(bench.turnlog(["--search-sessions", RARE_WORD, "--json"]).stdout);
  assert.equal(found.total, ripgrep(RARE_WORD).stdout.trim().split("\n").length);
  assert(found.hits.every(({ snippet }) => snippet.includes(RARE_WORD)));
  assert.equal(
    JSON.parse(bench.turnlog(["--list-sessions", "--all-projects", "--json"]).stdout).total,
    sessions,
  );

  bench.compare({
    work: `list ${sessions} sessions`,
    ours: () => bench.turnlog(["--list-sessions", "--all-projects"]),
    peer: "`node -e 0`",
    theirs: bench.emptyNode,
    limit: 4,
  });
  for (const [kind, word, limit] of [
    ["rare", RARE_WORD, 1.25],
    ["common", "session"],
  ]) {
    bench.compare({
      work: `search ${megabytes(bytes)} for a ${kind} word, with snippets`,
      ours: () => bench.turnlog(["--search-sessions", word]),
      peer: "`rg -l -j2`",
      theirs: () => ripgrep(word),
      limit,
    });
  }
  const index = statSync(join(store, "index.db")).size;
  bench.report({
    work: "size of the index",
    ours: megabytes(index),
    peer: "source files",
    theirs: megabytes(bytes),
    ratio: index / bytes,
  });
}
