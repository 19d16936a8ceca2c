import { expect, test } from "vitest";
import { collect, FORMATS, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { FULL, tally } from "./harness/scale.js";

const ROUNDS = FULL ? 60 : 5;
const count = tally();

/** Each round of each worker. A worker prints the word of a round once that round is acknowledged. */
const ROUND = {
  appender: `
    const session = await patiently(() => store.session("common"));
    await session.append([{ role: "user", content: word }, { role: "tool", content: bulk }]);
    if (n % 3 === 2) await session.compact();
    await session.close();`,
  editor: `
    const session = await store.session(who);
    await session.workspace.writeFile(who, word);
    await session.workspace.writeFile(who, "a mistake");
    await session.workspace.undo();
    await session.close();`,
  syncer: `
    if (who === "syncer1") appendFileSync(source, lines[n]);
    deepEqual((await store.sync()).failed, []);`,
  deleter: `
    const session = await store.session(word);
    await session.append({ role: "tool", content: bulk });
    await session.close();
    await store.fork(word, "fork of " + word);
    await store.delete(word);
    if (n % 2) await store.delete("fork of " + word);`,
  keeper: `
    await store.gc();
    await store.search("heron");
    deepEqual((await store.doctor()).findings, []);`,
};
const WORKERS = ["appender1", "appender2", "editor1", "editor2", "syncer1", "syncer2", "deleter1", "keeper1"];

test.each(FULL ? FORMATS : [FORMATS[0]])(
  "eight processes at once lose nothing, and repeat nothing (%s)",
  async (format) => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    const agent = claudeCode({ cwd: box.cwd });
    const rounds = (word) => Array.from({ length: ROUNDS }, (_, n) => `${word}-${n}`);
    const lines = rounds("imported").map((word) => jsonl([agent.prompt(word)]));
    const source = box.write(`${box.userHome}/.claude/projects/app/${uuid(1)}.jsonl`, "");
    const workers = WORKERS.map((who) =>
      box.program(`
      import { deepEqual } from "node:assert/strict";
      import { appendFileSync } from "node:fs";
      const [who, source, lines] = ${JSON.stringify([who, source, lines])};
      const store = await openStore({ onWarning: ({ code, message }) => code === "index" || console.error(message) });
      const patiently = (work) =>
        work().catch((error) => (["running", "busy"].includes(error.code) ? patiently(work) : Promise.reject(error)));
      for (let n = 0; n < ${ROUNDS}; n++) {
        // Few contents, so that one process is storing what another has just found to be garbage.
        const [word, bulk] = [who + "-" + n, ("heron " + (n % 3) + " ").repeat(500)];
        ${ROUND[who.slice(0, -1)]}
        console.log(word);
      }
      await store.close();`),
    );
    await Promise.all(workers.map(({ ended }) => ended));
    expect(workers.map(({ err }) => err).join("")).toBe("");
    expect(workers.map(({ out }) => out.trim().split("\n"))).toEqual(WORKERS.map(rounds));

    const store = await box.open();
    const prompts = async (session) =>
      (await collect(store.events(session))).flatMap(({ role, content }) =>
        role === "user" ? content[0].text : [],
      );
    const common = await prompts("common");
    for (const who of ["appender1", "appender2"])
      expect(common.filter((word) => word.startsWith(who))).toEqual(rounds(who));
    expect(await prompts(uuid(1))).toEqual(rounds("imported"));
    for (const who of ["editor1", "editor2"]) expect(box.read(who)).toBe(rounds(who).at(-1));
    const { checkpoints } = await store.workspace().checkpoints({ limit: 1000 });
    expect(checkpoints.map(({ id }) => id).reverse()).toEqual(
      Array.from({ length: ROUNDS * 6 }, (_, n) => n + 1),
    );
    expect(await store.doctor()).toMatchObject({ findings: [], sessions: 4 + Math.ceil(ROUNDS / 2) });
    count("rounds among eight processes", ROUNDS * WORKERS.length);
  },
);
