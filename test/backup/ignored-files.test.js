// The versions of files that git ignores are checkpointed, and stay on the machine.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { framed } from "../../src/storage/framed.ts";
import { ownRecords } from "../../src/storage/record-log.ts";
import { filesHolding } from "../support/store-bytes.js";
import { machines, objects } from "./machines.js";

const PRIVATE = "the combination is heron";

const RULES = {
  ".gitignore": (a) => a.write(".gitignore", "\ufeff.env\r\n"),
  "a nested .gitignore": (a) => a.write("app/.gitignore", ".env"),
  "a rule for its folder": (a) => a.write(".gitignore", "/app/"),
  "info/exclude": (a) => a.write(".git/info/exclude", ".env"),
  "the usual global file": (a) => a.write(join(a.userHome, ".config/git/ignore"), ".env"),
  "core.excludesFile": (a) => {
    a.write(join(a.userHome, ".gitconfig"), "[core]\nexcludesFile = ~/ignored\n");
    a.write(join(a.userHome, "ignored"), ".env");
  },
};

async function edited(rule, settings) {
  const all = await machines(settings);
  const [a] = all;
  a.exec("git", ["init", "-q"]);
  a.write("app/.env", PRIVATE);
  a.write("tracked", "public before");
  RULES[rule](a);
  await a.store.workspace().writeFile("app/.env", `${PRIVATE}\nPORT=80`);
  await a.store.workspace().writeFile("tracked", "public after");
  return all;
}

for (const fate of ["is there", "has been removed"]) {
  test.each(Object.keys(RULES))(`a file ignored by %s stays here when its project ${fate}`, async (rule) => {
    const { 0: a, url } = await edited(rule);
    if (fate !== "is there")
      for (const name of ["app", ".git", ".gitignore", "tracked"])
        rmSync(a.path(name), { recursive: true, force: true });
    expect(await a.push()).toMatchObject({ ignoredVersions: 1, failed: [] });
    expect([filesHolding(url, PRIVATE), filesHolding(url, "public before").length]).toEqual([[], 1]);
    expect((await a.store.verifyRemote()).problems).toEqual([]);
  });
}

const git = (a, script) => expect(a.exec("sh", ["-ec", script])).toMatchObject({ status: 0 });

test.each(["is there", "has been removed"])(
  "a tracked file that a rule matches is pushed when its project %s",
  async (fate) => {
    const { 0: a, url } = await machines();
    a.write(".gitignore", "build/\n.env\n");
    a.write("build/release.sh", "public before");
    a.write(".env", PRIVATE);
    git(a, "git init -q; git add -f build");
    await a.store.workspace().capture(() => git(a, "echo new > build/release.sh; echo PORT=80 >> .env"));
    if (fate !== "is there") rmSync(a.cwd, { recursive: true });
    expect(await a.push()).toMatchObject({ ignoredVersions: 1, failed: [] });
    expect([filesHolding(url, PRIVATE), filesHolding(url, "public before").length]).toEqual([[], 1]);
  },
);

test.each([
  ["replaces it and has git track it", "echo KEY= > .env; git add -f .env", undefined],
  ["names it, replaces it and has git track it", "echo KEY= > .env; git add -f .env", [".env"]],
  ["removes it with its rule", "rm .env .git/info/exclude", undefined],
])("an ignored file's old version stays here if a tool %s, and after undo", async (_, script, files) => {
  const { 0: a, url } = await machines();
  git(a, "git init -q");
  a.write(".git/info/exclude", ".env");
  a.write(".env", PRIVATE);
  await a.store.workspace().capture(() => git(a, script), { files });
  await a.store.workspace().undo();
  expect(a.read(".env")).toBe(PRIVATE);
  expect(await a.push()).toMatchObject({ ignoredVersions: 2, failed: [] });
  expect(filesHolding(url, PRIVATE)).toEqual([]);
});

test("undo reaches an ignored file here, and leaves it alone on another machine", async () => {
  const { 0: a, 1: b } = await edited(".gitignore");
  await a.push();
  await b.pull();
  await b.store.relink(a.cwd, a.cwd);
  await b.store.workspace(a.cwd).undo();
  await b.store
    .workspace(a.cwd)
    .undo()
    .catch((error) => expect(error.message).toMatch(/git ignores it|Nothing/));
  expect([a.read("tracked"), a.read("app/.env")]).toEqual(["public before", `${PRIVATE}\nPORT=80`]);
  await a.pull();
  await a.store.workspace().revert(1);
  expect(a.read("app/.env")).toBe(PRIVATE);
});

test("remote.ignoredFiles sends them, and once it is off a clean takes them back", async () => {
  const { 0: a, url } = await edited(".gitignore", { ignoredFiles: true });
  await a.push();
  expect(filesHolding(url, PRIVATE).length).toBe(1);
  await a.configure({ url });
  expect((await a.store.cleanRemote()).ignoredVersions).toBe(1);
  expect([filesHolding(url, PRIVATE), filesHolding(url, "public before").length]).toEqual([[], 1]);
});

test("for an old ledger whose project is gone, a push withholds every version, and a clean takes back those of .env", async () => {
  const { 0: a, url } = await edited(".gitignore", { ignoredFiles: true });
  const [ledger] = objects(join(a.home, "workspaces"), "ledger.msgpack");
  const records = [...ownRecords({ warn() {} }, ledger)].map(({ ignored: _, ...record }) =>
    framed.encode(record),
  );
  writeFileSync(ledger, Buffer.concat(records));
  await a.push();
  await a.configure({ url });
  rmSync(a.cwd, { recursive: true });
  await a.store.cleanRemote();
  expect([filesHolding(url, PRIVATE), filesHolding(url, "public before").length]).toEqual([[], 1]);
  expect(a.warnings.at(-1).message).toMatch(/which of its files git ignores cannot be told/);
  expect(await a.push({ remote: `${url}-other` })).toMatchObject({ ignoredVersions: 2, blobs: 0 });
});
