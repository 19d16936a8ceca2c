// The package as its users get it: installed outside the checkout, by each Node's own npm.
// TURNLOG_NODES lists further folders that hold a `node` and an `npm`, as PATH would.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { databaseSandboxes } from "../postgres/database.js";
import { jsonl, ROOT, sandbox, TESTDATA } from "../support/sandbox.js";

const NODES = [dirname(process.execPath), ...(process.env.TURNLOG_NODES?.split(delimiter) ?? [])].map(
  (folder) => [execFileSync(join(folder, "node"), ["--version"], { encoding: "utf8" }).trim(), folder],
);
const scratch = mkdtempSync(join(tmpdir(), "turnlog-package-"));
const repository = join(scratch, "repository");
const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const databaseSandbox = databaseSandboxes();
let packed;

/** Only npm gets the caller's environment, for its registry and its cache. */
function npm(args, cwd, folder = dirname(process.execPath)) {
  const own = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
  const env = { ...Object.fromEntries(own), PATH: folder + delimiter + process.env.PATH };
  return execFileSync("npm", [...args, "--no-audit", "--no-fund"], {
    cwd,
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
}

beforeAll(() => {
  const isSource = (path) => !/(^|[\\/])(node_modules|dist|\.git)$/.test(relative(ROOT, path));
  cpSync(ROOT, repository, { recursive: true, filter: isSource });
  const identity = [
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "maintenance.auto=false",
  ];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "--message", "Everything"]])
    execFileSync("git", args, { cwd: repository, env: { PATH: process.env.PATH }, stdio: "pipe" });
  [packed] = JSON.parse(npm(["pack", "--json", "--pack-destination", scratch], ROOT));
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("the tarball holds the build and the manual, and nothing that a run left behind", () => {
  const paths = packed.files.map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining(["README.md", "LICENSE", "docs/format.md"]));
  expect(paths.filter((path) => /^(src|test|testdata)\/|bytecode/.test(path))).toEqual([]);
});

describe.each(NODES)("Node %s", (version, folder) => {
  test.each([
    ["the tarball", () => [join(scratch, packed.filename)]],
    ["the tarball, with install scripts off", () => [join(scratch, packed.filename), "--ignore-scripts"]],
    ["a git URL", () => [`git+${pathToFileURL(repository)}`]],
  ])("runs the main job when installed from %s", (_, what) => {
    const box = sandbox({ PATH: folder + delimiter + process.env.PATH });
    box.write("package.json", "{}");
    npm(["install", ...what()], box.cwd, folder);
    const run = (program, args, input) => {
      const { status, stdout, stderr } = box.exec(program, args, { input });
      expect(status, stdout + stderr).toBe(0);
      expect(stderr).not.toMatch(/Warning:/);
      return stdout;
    };
    const turnlog = (args, input) => run(box.path("node_modules/.bin/turnlog"), args, input);

    turnlog(["--import-session", join(TESTDATA, "transcripts/claude-code")]);
    turnlog(["--append", "mywork"], jsonl([{ role: "user", content: "Why is the *queue* stuck?" }]));
    expect(JSON.parse(turnlog(["--list-sessions", "--all-projects", "--json"])).total).toBe(2);
    expect(turnlog(["--search-sessions", "queue stuck"])).toMatch(/^mywork/);
    turnlog(["--export-session", "mywork", "--out", "backup"]);
    turnlog(["--import-session", "backup/mywork.jsonl", "--as", "restored"]);
    turnlog(["--export-session", "restored", "--out", "page", "--to", "html", "--redact"]);
    expect(box.read("page/restored.html")).toContain("stuck?");
    box.write("a.txt", "before\n");
    turnlog(["--write-file", "a.txt"], "after\n");
    turnlog(["--undo"]);
    expect(box.read("a.txt")).toBe("before\n");
    expect(turnlog(["--run", "--", "node", "--version"])).toContain(version);

    box.write("main-job.mts", readFileSync(new URL("main-job.mts", import.meta.url)));
    const types = ["--typeRoots", join(ROOT, "node_modules/@types"), "--types", "node"];
    run(join(ROOT, "node_modules/.bin/tsc"), ["--strict", "--module", "nodenext", ...types, "main-job.mts"]);
    expect(run("node", ["main-job.mjs"])).toBe(`${version}\n`);
    expect(JSON.parse(turnlog(["--doctor", "--json"])).findings).toEqual([]);
  });

  test("asks for pg, and works on a database once that is installed", async () => {
    const box = await databaseSandbox({ PATH: folder + delimiter + process.env.PATH });
    box.env.TURNLOG_DATABASE_URL = box.server.url;
    box.env.TURNLOG_DATABASE_SCHEMA = box.schema;
    box.write("package.json", "{}");
    npm(["install", join(scratch, packed.filename)], box.cwd, folder);
    const turnlog = (...args) => box.exec(box.path("node_modules/.bin/turnlog"), args);
    const program = box.write(
      "list.mjs",
      `import { openPostgresStore } from "turnlog/postgres";
      const { TURNLOG_DATABASE_URL: url, TURNLOG_DATABASE_SCHEMA: schema } = process.env;
      const store = await openPostgresStore({ url, schema });
      console.log((await store.list()).sessions[0].name);
      await store.close();`,
    );
    const asksForPg = { status: 1, stderr: expect.stringContaining('needs the package "pg"') };
    expect([turnlog("--list-sessions"), box.exec("node", [program])]).toMatchObject([asksForPg, asksForPg]);

    npm(["install", `pg@${devDependencies.pg}`], box.cwd, folder);
    expect(turnlog("--session", "mywork")).toMatchObject({ status: 0, stderr: "" });
    expect(box.exec("node", [program])).toMatchObject({ status: 0, stdout: "mywork\n" });
  });
});
