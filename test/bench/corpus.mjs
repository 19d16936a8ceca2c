/**
 * The benchmark's corpus: sessions of Claude Code, Codex and pi, laid out as those agents keep them in a
 * home folder. Words follow Zipf's law over a vocabulary of 500,000, sizes are log-normal, and about
 * half of the bytes are text that search must cover.
 */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { seeded } from "../support/random.js";
import { claudeCode, codex, pi, uuid } from "../support/transcripts.js";

/** It occurs in one session in every 250. */
export const RARE_WORD = "frobnicate";

export const SEED = 2026;

const COMMON =
  "the a to of and in is const return if for this it that session file import function error test with from value string type not".split(
    " ",
  );
const SYLLABLES = [..."bcdfghklmnprstvz"].flatMap((consonant) =>
  [..."aeiou"].map((vowel) => consonant + vowel),
);

function wordAt(rank) {
  let word = "";
  for (let left = rank; left > 0; left = Math.floor(left / SYLLABLES.length))
    word += SYLLABLES[left % SYLLABLES.length];
  return COMMON[rank - 1] ?? `${word}n`;
}

export function writer(random) {
  const vocabulary = Array.from({ length: 500_000 }, (_, index) => wordAt(index + 1));
  // Most words come from the few thousand that any project uses. The rest make the long tail.
  const word = () => vocabulary[Math.floor((random.next() < 0.85 ? 3000 : 500_000) ** random.next()) - 1];
  const names = Array.from(
    { length: 50_000 },
    () => word() + word().replace(/^./, (letter) => letter.toUpperCase()),
  );
  const name = () => names[Math.floor(names.length ** random.next()) - 1];
  const sentence = () =>
    `${Array.from({ length: 6 + random.below(12) }, word).join(" ")}${random.below(40) === 0 ? " → café 日本語" : ""}. `;
  const codeLine = () =>
    `    const ${name()} = await ${word()}.${word()}(${word()}_${word()}, "src/${word()}.ts", ${random.below(500)});\n`;
  const fill = (piece, chars) => {
    let text = "";
    while (text.length < chars) text += piece();
    return text;
  };
  const size = (median, spread) =>
    median *
    Math.exp(spread * Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next()));
  return {
    word,
    size,
    prose: (median) => fill(sentence, size(median, 0.8)),
    code: (median) => fill(codeLine, Math.min(size(median, 1.4), 50_000)),
  };
}

/** Plays a session of so many tool rounds to anything that has `prompt`, `say` and `tool`. */
export function storyteller(seed) {
  const random = seeded(seed);
  const { word, size, prose, code } = writer(random);
  return (session, { rounds = Math.min(1500, Math.ceil(size(39, 1.05))), rare = false } = {}) => {
    for (let round = 0; round < rounds; round++) {
      if (round % 8 === 0) session.prompt(prose(150));
      if (rare && round === rounds >> 1) session.say(`${prose(80)}${RARE_WORD} ${prose(80)}`);
      else if (random.below(2) === 0) session.say(prose(200));
      if (random.below(4) === 0)
        session.tool(
          "Edit",
          { file_path: `src/${word()}.ts`, old_string: code(150), new_string: code(200) },
          "Done.",
        );
      else session.tool("Bash", { command: `rg ${word()} src` }, code(700));
    }
    return session;
  };
}

export function saveLines(path, lines) {
  const text = lines.map((line) => `${JSON.stringify(line)}\n`).join("");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return Buffer.byteLength(text);
}

/**
 * Gives the bytes written. With `onlyPi`, every session is pi's and of one project, as its own listing needs.
 * With `short`, each has two tool rounds, and the rare word is in the same eight however many there are.
 */
export function buildCorpus(userHome, sessions, { onlyPi = false, short = false } = {}) {
  const tell = storyteller(SEED);
  let bytes = 0;
  for (let index = 0; index < sessions; index++) {
    const [id, project] = [uuid(index + 1), `project-${onlyPi ? 0 : index % 40}`];
    const start = new Date(Date.UTC(2026, 0, 1) + index * 3_600_000).toISOString();
    const [agent, path] = [
      [claudeCode, `.claude/projects/-home-dev-${project}/${id}.jsonl`],
      [claudeCode, `.claude/projects/-home-dev-${project}/${id}.jsonl`],
      [
        codex,
        `.codex/sessions/${start.slice(0, 10).replaceAll("-", "/")}/rollout-${start.slice(0, 13)}-00-00-${id}.jsonl`,
      ],
      [pi, `.pi/agent/sessions/--home-dev-${project}--/${start.slice(0, 13)}-00-00-000Z_${id}.jsonl`],
    ][onlyPi ? 3 : index % 4];
    const session = agent({ id, cwd: `/home/dev/${project}`, start });
    const shape = short ? { rounds: 2, rare: index < 8 } : { rare: index % 250 === 7 };
    bytes += saveLines(join(userHome, path), tell(session, shape).lines);
  }
  return bytes;
}
