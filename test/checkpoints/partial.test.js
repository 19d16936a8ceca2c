import { chmodSync, existsSync } from "node:fs";
import { expect, test } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { numbered, project } from "../support/project.js";

async function threeEdits() {
  const box = await project({ "a.txt": "a\n", "src/b.txt": "b\n", "src/c.txt": "c\n" });
  const before = box.tree();
  await box.shell("echo A > a.txt; echo B > src/b.txt; echo C > src/c.txt; mkdir new; echo n > new/n.txt");
  const texts = () => ["a.txt", "src/b.txt", "src/c.txt"].map((name) => box.read(name).trim()).join("");
  return Object.assign(box, { before, texts });
}

test("--path takes back some files, and the rest still stands for the next undo", async () => {
  const box = await threeEdits();
  box.ok(["--undo", "--path", "b.txt", "--path", "../new"], { cwd: box.path("src") });
  expect([box.texts(), existsSync(box.path("new"))]).toEqual(["AbC", false]);
  expect(box.ok(["--checkpoint", "list"])).toContain("partly undone");
  box.ok(["--undo"]);
  expect(box.tree()).toEqual(box.before);
  box.ok(["--redo"]);
  expect(box.texts()).toBe("AbC");
  box.ok(["--redo"]);
  expect([box.texts(), box.read("new/n.txt")]).toEqual(["ABC", "n\n"]);
});

test("--undo --path goes back to the newest write of that file, and says if there is none", async () => {
  const box = await threeEdits();
  await box.workspace.writeFile("other.txt", "other\n");
  box.ok(["--undo", "--path", "a.txt"]);
  expect([box.texts(), box.read("other.txt")]).toEqual(["aBC", "other\n"]);
  expect(box.run(["--undo", "--path", "a.txt"]).stderr).toBe("Nothing to undo in a.txt.\n");
  expect(box.run(["--undo", "--path", "/etc/passwd"]).status).toBe(2);
});

test("--path on a renamed file gives it its old name back", async () => {
  const box = await project({ "old.txt": "text\n" });
  await box.shell("mv old.txt new.txt");
  box.ok(["--undo", "--path", "new.txt"]);
  expect(Object.keys(box.tree())).toEqual(["old.txt"]);
});

test("--skip-conflicts takes back what is clean and names the rest, which can be undone later", async () => {
  const box = await threeEdits();
  box.write("src/b.txt", "mine\n");
  expect(box.run(["--undo"])).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/--skip-conflicts[\s\S]*--force/),
  });
  expect(box.run(["--undo", "--skip-conflicts"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("skipped src/b.txt"),
  });
  expect(box.texts()).toBe("aminec");
  expect(box.run(["--undo", "--skip-conflicts"])).toMatchObject({
    status: 3,
    stderr: expect.not.stringContaining("--skip-conflicts"),
  });
  box.write("src/b.txt", "B\n");
  box.ok(["--undo"]);
  expect(box.tree()).toEqual(box.before);
  expect(box.run(["--undo", "--skip-conflicts", "--force"]).status).toBe(2);
});

test("--dry-run --stat has a line for each file, and no patch", async () => {
  const box = await threeEdits();
  expect(box.ok(["--undo", "--dry-run", "--stat"]).split("\n").slice(1)).toEqual([
    "  changed   a.txt  +1 -1",
    "  removed   new/n.txt  +0 -1",
    "  changed   src/b.txt  +1 -1",
    "  changed   src/c.txt  +1 -1",
    "  removed   new/",
    "",
  ]);
  expect(box.texts()).toBe("ABC");
});

test("the list is narrowed by path and by time", async () => {
  const box = await threeEdits();
  await box.workspace.writeFile("a.txt", "again\n");
  const ids = (...flags) => box.json(["--checkpoint", "list", ...flags]).checkpoints.map(({ id }) => id);
  expect([
    ids("--path", "src"),
    ids("--path", "a.txt"),
    ids("--since", "1h"),
    ids("--since", "2999-01-01"),
  ]).toEqual([[1], [2, 1], [2, 1], []]);
});

test("the list's line counts are true or absent", async () => {
  const box = await project();
  await box.workspace.capture(() => {
    for (let index = 0; index < 300; index++) box.write(`many/${index}.txt`, numbered(3));
  });
  const [{ lines }] = box.json(["--checkpoint", "list"]).checkpoints;
  expect([null, { added: 900, removed: 0 }]).toContainEqual(lines);
  expect(box.json(["--checkpoint", "show", "1"]).lines).toEqual({ added: 900, removed: 0 });
});

test.each(["{ not json", '{"artifacts": 7}'])(
  "undo mends a config file that the agent broke: %s",
  async (text) => {
    const box = await project({ "turnlog.json": "{}\n" });
    await box.workspace.capture(() => box.write("turnlog.json", text));
    expect(box.run(["--checkpoint", "list"]).status).toBe(0);
    box.ok(["--undo"]);
    expect(box.read("turnlog.json")).toBe("{}\n");
  },
);

test("a folder that cannot be read now is a conflict that can be skipped", async () => {
  const box = await threeEdits();
  chmodSync(box.path("src"), 0);
  expect(box.runUnprivileged(["--undo"]).status).toBe(3);
  const { status, stderr } = box.runUnprivileged(["--undo", "--skip-conflicts"]);
  chmodSync(box.path("src"), 0o755);
  expect([status, box.texts()], stderr).toEqual([0, "aBC"]);
  expect(stderr).toContain("src/b.txt");
  box.ok(["--undo", "--path", "src"]);
  expect(box.tree()).toEqual(box.before);
});

test.each([
  ["deleted", "rm conf.txt", []],
  ["edited", "echo more >> conf.txt", ["--force"]],
])(
  "an undo that cannot restore a %s file with a scrubbed secret claims nothing",
  async (_, command, flags) => {
    const box = await project({ "conf.txt": `token=${githubToken("undo")}\n`, a: "old\n" });
    await box.shell("echo new > a");
    await box.shell(command);
    box.ok(["--scrub-secrets", "--yes"]);
    const undo = ["--undo", ...flags];
    expect(box.run(undo)).toMatchObject({ status: 1, stdout: expect.stringMatching(/^No file was changed/) });
    expect((await box.checkpoints()).filter(({ undone }) => undone)).toEqual([]);
    expect(box.ok(["--redo"])).toMatch(/^No file was changed/);
    box.run(undo);
    expect(box.ok(["--undo"])).toMatch(/^Took back checkpoint 1/);
    expect(box.read("a")).toBe("old\n");
  },
);

test("a handoff does not quote the answer of a turn that was undone, until it is redone", async () => {
  const box = await project();
  const session = await box.store.session("work");
  for (const name of ["a", "b", "c"]) {
    await session.append({ role: "user", content: `Write ${name}` });
    await box.workspace.capture(() => box.write(name, name), { session: session.id });
    await session.append({ role: "assistant", content: `Wrote ${name}` });
  }
  const answers = async () => (await box.store.handoff("work")).match(/Wrote \w/g);
  await box.workspace.undo({ session: session.id, turns: { from: 1, to: 2 } });
  expect(await answers()).toEqual(["Wrote c"]);
  expect(await box.store.handoff("work")).toMatch(/were undone\n\n- Write b\n/);
  await box.workspace.redo();
  expect(await answers()).toEqual(["Wrote a", "Wrote b", "Wrote c"]);
});
