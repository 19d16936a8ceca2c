// Questions: how long one takes, and how often the right session comes first. The second needs TURNLOG_CORPUS.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { RARE_WORD } from "../corpus.mjs";
import { LIBRARY, megabytes } from "../harness.mjs";

const { tuning, heldOut } = JSON.parse(readFileSync(new URL("../questions.json", import.meta.url), "utf8"));

async function accuracy(bench, transcripts) {
  const { openStore } = await import(LIBRARY);
  const store = await openStore({
    env: { ...bench.env, TURNLOG_HOME: join(bench.scratch, "questions") },
    onWarning() {},
  });
  await store.import(transcripts);
  for (const [half, questions, limit] of [
    ["that the ranking was tuned on", tuning],
    ["held out", heldOut, 0.15],
  ]) {
    let missed = 0;
    for (const { question, answers } of questions) {
      const [first] = (await store.search(question, { limit: 1 })).sessions;
      if (!answers.some((answer) => basename(first?.sourcePath ?? "").includes(answer))) missed++;
    }
    bench.report({
      work: `model-labelled questions ${half}, where the right session is not first`,
      ours: missed,
      peer: "all of them",
      theirs: questions.length,
      ratio: missed / questions.length,
      limit,
    });
  }
  await store.close();
}

export default async function questions(bench) {
  if (process.env.TURNLOG_CORPUS) await accuracy(bench, process.env.TURNLOG_CORPUS);
  else console.error("TURNLOG_CORPUS is not set, so the questions about real transcripts are left out.");

  bench.store();
  for (const [kind, question] of [
    ["one rare word and three common ones", `why did ${RARE_WORD} return errors in the tests?`],
    ["six of the commonest words", "why did importing the session file return a type error?"],
  ]) {
    const ask = (...flags) => bench.turnlog(["--search-sessions", question, ...flags]);
    const { mode, hits } = JSON.parse(ask("--json").stdout);
    assert(mode === "ranked" && hits.length > 0);
    bench.compare({
      work: `a question on ${megabytes(bench.corpus().bytes)}, with ${kind}`,
      ours: () => ask(),
      peer: "`node -e 0`",
      theirs: bench.emptyNode,
      runs: 11,
      limit: 12,
    });
  }
}
