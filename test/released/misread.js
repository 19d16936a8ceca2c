/**
 * node misread.js BIN
 *
 * Histories that the first release misread. Run as a program, with that release's `bin/turnlog.js`, it saves
 * the transcripts that the release makes of them in testdata/stores/misread.
 */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { codexThreads } from "../support/codex-threads.js";
import { claudeCode, uuid } from "../support/transcripts.js";

export const SAVED = fileURLToPath(new URL("../../testdata/stores/misread", import.meta.url));

function claudeFile(number, fill) {
  const session = claudeCode({ id: uuid(number) });
  fill(session);
  return { path: `.claude/projects/-home-dev-app/${uuid(number)}.jsonl`, lines: session.lines };
}

const claudeFiles = () => [
  claudeFile(1, (session) => {
    session.prompt("<system_instruction>Be brief.</system_instruction>\n\nfix the cart");
    session.say("Fixed.");
  }),
  claudeFile(2, (session) => {
    session.prompt("plan");
    const advice = { type: "advisor_message", model: "claude-advisor", input_tokens: 900, output_tokens: 50 };
    session.say("A plan.").message.usage.iterations = [advice];
  }),
  claudeFile(3, (session) => {
    session.prompt("old");
    const kept = [session.add("attachment", { attachment: { type: "date" } }), session.say("kept")];
    const boundary = { subtype: "compact_boundary", parentUuid: null, logicalParentUuid: kept[1].uuid };
    const line = session.add("system", boundary);
    const anchorUuid = session.prompt("The gist.", { isCompactSummary: true }).uuid;
    line.compactMetadata = { preservedMessages: { anchorUuid, uuids: kept.map((each) => each.uuid) } };
    session.prompt("new");
  }),
];

/** Writes the histories in three stages, and calls `sync` after each. */
export async function play(userHome, sync) {
  const { files, start } = codexThreads();
  const save = (all) => {
    for (const { path, lines } of all) {
      const [file, time] = [join(userHome, path), new Date(lines.at(-1).timestamp)];
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
      utimesSync(file, time, time);
    }
    return sync();
  };
  const origin = start().turns("a");
  await save(files);
  origin.turns("bc").withdraw("c").turns("d");
  await save(files);
  origin.turns("e").fork().turns("f").withdraw("e").turns("g").fork().turns("h");
  start({ parent_thread_id: origin.id, source: { subagent: "review" } }).turns("i");
  await save([...files, ...claudeFiles()]);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const HOME = mkdtempSync(join(tmpdir(), "dev-"));
  const env = { HOME, TURNLOG_HOME: join(HOME, "store") };
  await play(HOME, () => execFileSync(process.execPath, [process.argv[2], "--sync"], { env }));
  const filter = (path) => !/\.(meta\.json|usage\.jsonl)$/.test(path);
  cpSync(join(HOME, "store/sessions"), join(SAVED, "sessions"), { recursive: true, filter });
  rmSync(HOME, { recursive: true });
}
