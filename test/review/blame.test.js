import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { align } from "../../src/files/undo/align.ts";
import { compareTexts, Text } from "../../src/operations/review/text.ts";
import { viewing } from "../../src/storage/file-view.ts";
import { agentSession } from "../integrations/hooks/scene.js";
import { gitProject } from "../support/git.js";
import { numbered, project } from "../support/project.js";
import { seeded } from "../support/random.js";
import { hashes, sandbox } from "../support/sandbox.js";

/** The lines that have an author, with its checkpoint. */
async function authored(box, path) {
  const { lines } = await box.workspace.blame(path);
  return Object.fromEntries(
    lines.filter((line) => line.checkpoint).map((line) => [line.text, line.checkpoint]),
  );
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])("each line has the author that a model knows, seed %i", async (seed) => {
  const random = seeded(seed);
  const box = await project({ "file0.txt": numbered(12) });
  const authors = new Map();
  let [path, made] = ["file0.txt", 0];
  const read = () => box.read(path).split("\n").slice(0, -1);
  const textOf = (lines) => lines.map((line) => `${line}\n`).join("");
  /** Every line is different, so its text says who wrote it, wherever an undo puts it. */
  function edited() {
    const [lines, fresh] = [read(), []];
    for (let edits = 1 + random.below(2); edits > 0; edits--) {
      const added = Array.from({ length: random.below(3) }, () => `new ${++made}`);
      lines.splice(random.below(lines.length + 1), lines.length > 10 ? random.below(2) : 0, ...added);
      fresh.push(...added);
    }
    if (random.below(5) === 0)
      lines.splice(random.below(lines.length), 0, ...lines.splice(random.below(lines.length), 1));
    return { text: textOf(lines), fresh };
  }
  const credit = async (fresh) => {
    const [newest] = await box.checkpoints();
    for (const line of fresh) authors.set(line, newest?.id);
  };
  const reverse = async (how) => {
    await how().catch((error) => expect(error.code).toMatch(/conflict|not_found/));
    path = Object.keys(box.tree())[0];
  };
  const actions = {
    async write() {
      const { text, fresh } = edited();
      await box.workspace.writeFile(path, text);
      await credit(fresh);
    },
    async command() {
      const { text, fresh } = edited();
      await box.workspace.capture(() => box.write(path, text));
      await credit(fresh);
    },
    byHand: () => box.write(path, edited().text),
    async rename() {
      const [{ text, fresh }, from, alsoEdits] = [edited(), path, random.below(2)];
      path = `file${++made}.txt`;
      await box.workspace.capture(() => {
        renameSync(box.path(from), box.path(path));
        if (alsoEdits) box.write(path, text);
      });
      await credit(fresh);
    },
    undo: () => reverse(() => box.workspace.undo()),
    redo: () => reverse(() => box.workspace.redo()),
    async revert() {
      const edits = (await box.checkpoints()).filter(
        ({ files }) => files.length === 1 && files[0].path === path,
      );
      if (edits.length > 0) await reverse(() => box.workspace.revert(random.pick(edits).id));
    },
  };
  const story = [];
  for (let step = 0; step < 40; step++) {
    story.push(random.pick([...Object.keys(actions), "write", "undo"]));
    await actions[story.at(-1)]();
    const { lines } = await box.workspace.blame(path);
    expect(
      lines.map(({ text, checkpoint }) => [text, checkpoint]),
      story.join(" "),
    ).toEqual(read().map((text) => [text, authors.get(text) ?? null]));
  }
  expect(authors.size).toBeGreaterThan(5);
});

test("under hooks, a line has its agent's session, prompt and checkpoint, and blame changes nothing", async () => {
  const box = await project({ "a.txt": "mine\n" });
  const agent = agentSession(box);
  agent.prompt("Add a \x1b[31mgreeting");
  agent.write("a.txt", "mine\nhello\n");
  box.write("a.txt", "mine\nhello\nalso \x1b[2Jmine\n");
  const stored = () => hashes(box.home, (path) => !/index\.(?:db|sqlite)|\/changed\//.test(path));
  const before = stored();
  const { lines } = box.json(["--blame", "a.txt"]);
  expect(stored()).toEqual(before);
  const nobody = { sessionId: null, checkpoint: null, prompt: null };
  const [{ sessionId }] = await box.checkpoints();
  expect(lines).toMatchObject([
    { line: 1, text: "mine", ...nobody },
    {
      line: 2,
      text: "hello",
      sessionId,
      checkpoint: 1,
      turnNumber: 1,
      prompt: expect.stringContaining("Add a"),
    },
    { line: 3, ...nobody },
  ]);
  const shown = box.ok(["--blame", "a.txt", "--lines", "2..9"]);
  expect(shown).toMatch(new RegExp(`^#1 .*${sessionId} 2\\) hello\n- .* 3\\) also`));
  expect(shown).not.toContain("\x1b");
});

test("what git brings is nobody's, and what it brings back has its old author", async () => {
  const box = await gitProject();
  await box.agent("echo agent >> a.txt; git commit -am mine; git push");
  box.colleague("echo colleague >> a.txt");
  await box.agent("git pull");
  expect(await authored(box, "a.txt")).toEqual({ agent: 1 });
  await box.agent("echo second >> a.txt");
  await box.agent("git stash");
  await box.agent("git stash pop");
  expect(await authored(box, "a.txt")).toEqual({ agent: 1, second: 3 });
  box.write("b.txt", "changed by hand\n");
  await box.agent("git checkout -- b.txt");
  expect(await authored(box, "b.txt")).toEqual({});
  await box.agent("git show HEAD:b.txt > c.txt");
  await box.agent('git checkout -b topic; echo own >> c.txt; git add -A; git commit -m "do not reset it"');
  expect(await authored(box, "c.txt")).toEqual({ own: 8 });
});

test("line ends, a BOM and a missing last newline change no author", async () => {
  const box = await project({ "a.txt": "one\ntwo" });
  await box.workspace.writeFile("a.txt", "one\ntwo\nthree");
  await box.workspace.writeFile("a.txt", "\ufeffone\r\ntwo\r\nthree\r\nfour\r\n");
  expect(await authored(box, "a.txt")).toEqual({ three: 1, four: 2 });
});

test("a line that is typed again by hand after an undo is not the agent's", async () => {
  const box = await project({ "a.txt": "one\n" });
  await box.workspace.writeFile("a.txt", "one\ntwo\n");
  await box.workspace.undo();
  box.write("a.txt", "one\ntwo\n");
  expect(await authored(box, "a.txt")).toEqual({});
});

test("a rename by hand is followed, also under an odd name, and a copy by hand is not", async () => {
  const name = 'we"ird\\\n é.txt';
  const box = await project({ [name]: "one\n" });
  await box.workspace.writeFile(name, "one\ntwo\n");
  box.write("copy.txt", box.read(name));
  expect([await authored(box, name), await authored(box, "copy.txt")]).toEqual([{ two: 1 }, {}]);
  renameSync(box.path(name), box.path("b.txt"));
  await box.workspace.writeFile("b.txt", "one\ntwo\nthree\n");
  expect(await authored(box, "b.txt")).toEqual({ two: 1, three: 2 });
});

test("an unconfirmed checkpoint, and a file moved in from an ignored folder, give no line to an agent", async () => {
  const box = await project({ "a.txt": "one\n", ".gitignore": "vendor/\n", "vendor/lib.js": "theirs\n" });
  // A file counts as moved in only if its birth time is clearly before the command.
  box.sh("sleep 0.05");
  await box.shell("mv vendor/lib.js lib.js");
  const agent = agentSession(box);
  agent.begin("Bash", { command: "./long-build" });
  box.write("a.txt", "one\nby hand\n");
  agent.stop();
  expect(await box.checkpoints()).toHaveLength(2);
  expect([await authored(box, "a.txt"), await authored(box, "lib.js")]).toEqual([{}, {}]);
});

test("a damaged checkpoint is reported, and costs only its own lines", async () => {
  const box = await project({ "a.txt": "" });
  for (const text of ["one\n", "one\ntwo\n", "one\ntwo\nthree\n"])
    await box.workspace.writeFile("a.txt", text, { tool: `tool-${text.length}` });
  const ledger = join(
    box.home,
    Object.keys(hashes(box.home)).find((path) => path.endsWith("ledger.msgpack")),
  );
  const bytes = readFileSync(ledger);
  bytes[bytes.lastIndexOf("tool-8")] ^= 1;
  writeFileSync(ledger, bytes);
  expect(await authored(box, "a.txt")).toEqual({ one: 1, three: 3 });
  expect(box.warnings.map(({ code }) => code)).toContain("damage");
});

test("a large file that is shuffled keeps its authors", async () => {
  const random = seeded(1);
  const box = await project({ "a.txt": numbered(4000) });
  const lines = [...numbered(4000).split("\n").slice(0, -1), "added"];
  const shuffled = lines
    .map((line) => [random.next(), line])
    .sort(([a], [b]) => a - b)
    .map(([, line]) => line);
  await box.workspace.writeFile("a.txt", shuffled.join("\n"));
  expect(await authored(box, "a.txt")).toEqual({ added: 1 });
  const kept = [...align(lines, shuffled).entries()].filter(([, from]) => from >= 0);
  expect(kept.length).toBeGreaterThan(50);
  expect(
    kept.every(([to, from], at) => lines[from] === shuffled[to] && from > (kept[at - 1]?.[1] ?? -1)),
  ).toBe(true);
});

test.each([1, 2, 3])(
  "in a long file with repeated lines, what is kept is equal, and every edit is found, seed %i",
  (seed) => {
    const random = seeded(seed);
    const textOf = (lines) => new Text(Buffer.from(lines.map((line) => `${line}\n`).join("")));
    let lines = Array.from({ length: 400 }, (_, at) => random.pick(["", "}", `line ${at}`]));
    for (let [step, old] = [0, textOf(lines)]; step < 60; step++) {
      const edited = [...lines];
      for (let edits = random.below(5); edits > 0; edits--) {
        const size = random.pick([1, 3, 100]);
        const added = Array.from({ length: random.below(size + 1) }, () => `new ${step} ${random.next()}`);
        edited.splice(
          random.pick([0, edited.length, random.below(edited.length), random.below(edited.length)]),
          random.below(size + 1),
          ...added,
        );
      }
      const changed = textOf(edited);
      const carried = edited.map(() => undefined);
      for (const { from, to, count } of compareTexts(old, changed).kept)
        carried.splice(to, count, ...lines.slice(from, from + count));
      expect(carried).toEqual(edited.map((line) => (line.startsWith(`new ${step} `) ? undefined : line)));
      expect(changed.lines()).toEqual(edited);
      [lines, old] = [edited, changed];
    }
  },
);

test("a path is found in a ledger wherever it lies among the pieces that are searched", () => {
  const needle = Buffer.from("src/a.ts");
  const box = sandbox();
  for (let at = 256 * 1024 - needle.length; at <= 256 * 1024; at++) {
    const path = box.write("ledger", `lib/a.ts${" ".repeat(at - 8)}${needle}/a.ts ${needle}`);
    expect(viewing(path, (view) => [...view.occurrences(needle)])).toEqual([at, at + 14]);
  }
});

test("what cannot be blamed is refused with the reason", async () => {
  const box = await project({ "a.txt": "one\n", "a.bin": "\0", "sub/b.txt": "" });
  const refusal = (...args) =>
    box.workspace.blame(...args).catch(({ code, message }) => `${code}: ${message}`);
  expect(await refusal("nothing.txt")).toMatch(/^not_found/);
  expect(await refusal("a.bin")).toMatch(/not text/);
  expect(await refusal("sub")).toMatch(/is a folder/);
  expect(await refusal("../outside")).toMatch(/outside the workspace/);
  expect(await refusal("a.txt", { lines: { from: 2 } })).toMatch(/^bad_usage.*only 1 line/);
  expect(await refusal("a.txt", { lines: { from: 2, to: 1 } })).toMatch(/wrong way round/);
  expect(await box.workspace.blame("sub/b.txt")).toEqual({ path: "sub/b.txt", lines: [] });
  expect(box.run(["--blame", "a.txt", "--lines", "1-2"]).status).toBe(2);
});

test("a command that runs git and also edits is given its own lines, and none of git's", async () => {
  const box = await gitProject();
  box.colleague("sed -i '2s/.*/the colleague wrote this/' a.txt; echo 'a new file of theirs' > theirs.txt");
  await box.agent(
    "git pull && sed -i '15s/.*/the agent wrote this/' a.txt && echo 'the agent made this' > new.txt",
  );
  expect(await authored(box, "a.txt")).toEqual({ "the agent wrote this": 1 });
  expect(await authored(box, "new.txt")).toEqual({ "the agent made this": 1 });
  expect(await authored(box, "theirs.txt")).toEqual({});

  box.person(
    "git add -A; git commit -m own; echo 'a person wrote this' >> b.txt; git diff > ../mine.patch; git stash",
  );
  await box.agent("git stash pop && echo 'the agent added this' >> b.txt");
  expect(await authored(box, "b.txt")).toEqual({ "the agent added this": 2 });
  box.person("git checkout b.txt; sed -i 's/a person wrote this/a person sent this/' ../mine.patch");
  await box.agent("git apply ../mine.patch");
  expect(await authored(box, "b.txt")).toEqual({});
});
