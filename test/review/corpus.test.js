import { describe, expect, test } from "vitest";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { sandbox } from "../support/sandbox.js";

describe.skipIf(!CORPUS)("real transcripts", () => {
  test.each(corpusFiles())("$name has the same files and dollars in every answer", async (file) => {
    const store = await sandbox().open();
    const [{ id }] = (await store.import(file.path)).sessions;
    const { files, turns, exact } = await store.changes({ session: id, byTurn: true });
    const inspected = await store.inspect(id, { details: true });
    const pathsOf = (some) => some.map(({ path }) => path);
    expect(exact).toBe(false);
    expect(inspected.files).toEqual(files.map(({ path, change }) => ({ path, change })));
    expect(turns.flatMap((turn) => pathsOf(turn.files))).toEqual(expect.arrayContaining(pathsOf(files)));

    const { total, unpricedModels } = await store.usage({ session: id });
    expect(unpricedModels.filter((model) => /^(claude|gpt|gemini)-/.test(model))).toEqual([]);
    expect(inspected.usage.estimatedUsd ?? 0).toBeCloseTo(total.estimatedUsd ?? 0, 6);
  });
});
