import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { everywhere, hashOf, ID, message, PIXEL, storeWith, text } from "../exporters/records.js";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { collect, FORMATS, hashes, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode } from "../support/transcripts.js";
import { githubToken, noise, privateKey } from "./fakes.js";

const TOKEN = githubToken();
const EVERY_FORMAT = [...FORMATS, "markdown", "html"];
const filler = (lines) => "some harmless output\n".repeat(lines);

/** The names and the bytes of all that is in a folder. */
const allOf = (folder) =>
  Object.keys(hashes(folder))
    .map((name) => `${name}\n${readFileSync(join(folder, name), "latin1")}`)
    .join("\n");

async function storeOf(box, messages, name = "work") {
  const store = await box.open();
  const session = await store.session(name);
  for (const each of messages) await session.append(each);
  await session.close();
  return store;
}

/** Imports an export into an empty store, which must find nothing to warn of. */
async function reimported(path) {
  const box = sandbox();
  const store = await box.open();
  const [summary] = (await store.import(path)).sessions;
  const records = await collect(store.events(summary.id));
  expect(box.warnings).toEqual([]);
  return { store, summary, records };
}

describe("--redact", () => {
  test.each(EVERY_FORMAT)("leaves a secret in no field, blob or file name of %s", async (to) => {
    const box = sandbox();
    const [header, ...rest] = everywhere(TOKEN);
    const store = await storeWith(box, { ...header, name: `about ${TOKEN}` }, ...rest);
    const before = hashes(box.home, (path) => /sessions|blobs/.test(path));

    expect(await store.export(ID, { out: "out", to, redact: true })).toMatchObject({
      masked: "redacted",
      secrets: 1,
    });
    expect(allOf(box.path("out"))).not.toContain(TOKEN.slice(4, 16));
    expect(allOf(box.path("out"))).toContain("an artifact\n[REDACTED]");
    expect(box.warnings).toEqual([]);
    expect(hashes(box.home, (path) => /sessions|blobs/.test(path))).toEqual(before);
  });

  test.each(FORMATS)(
    "gives a %s bundle that imports, with whatever named a masked blob in step",
    async (to) => {
      const store = await storeWith(sandbox(), ...everywhere(TOKEN));
      const copy = await reimported((await store.export(ID, { out: "out", to, redact: true })).path);
      const artifact = "an artifact\n[REDACTED]\n";
      const of = (type) => copy.records.find((record) => record.type === type || record.role === type);

      expect(of("header").masked).toBe("redacted");
      expect(of("tool").content[0]).toMatchObject({
        callId: of("assistant").content.find((part) => part.type === "tool_call").id,
        artifact: { blob: hashOf(artifact), bytes: artifact.length, lines: 2 },
        content: [
          {
            text: expect.stringContaining(
              `artifact=${hashOf(artifact).slice(0, 16)} bytes=${artifact.length}`,
            ),
          },
        ],
      });
      expect(Buffer.from(await copy.store.artifact(hashOf(artifact))).toString()).toBe(artifact);
      const json = of("assistant").content.find((part) => part.id === "json");
      expect(JSON.parse(json.rawInput)).toEqual({ content: "first\n[REDACTED]" });
    },
  );

  describe("of a secret that an excerpt cuts in two", () => {
    const { lines, body } = privateKey();
    const output = `${"-".repeat(434)} ${TOKEN} ${filler(400)}${lines.join("\n")}\n`;
    const pieces = [TOKEN.slice(0, 12), body.at(-1)];
    const withCuts = async (box) => {
      const store = await storeOf(box, [{ role: "tool", callId: "1", content: output }]);
      const envelope = JSON.stringify(await collect(store.events("work")));
      for (const piece of pieces) expect(envelope).toContain(piece);
      expect(envelope).not.toContain(TOKEN);
      return store;
    };

    test("masks both halves, and drops the old hash", async () => {
      const box = sandbox();
      await (await withCuts(box)).export("work", { out: "out", redact: true });
      for (const piece of [...pieces, hashOf(output).slice(0, 16)])
        expect(allOf(box.path("out"))).not.toContain(piece);
    });

    test("leaves out the excerpt when the whole is gone", async () => {
      const box = sandbox();
      const store = await withCuts(box);
      rmSync(join(box.home, "blobs"), { recursive: true });
      expect((await store.export("work", { out: "out", redact: true })).missingBlobs).toEqual([
        hashOf(output),
      ]);
      for (const piece of pieces) expect(allOf(box.path("out"))).not.toContain(piece);
    });
  });

  test("masks a password where it stands alone, before and after the line that gives it away", async () => {
    const [box, password] = [sandbox(), `${noise(11)}7`];
    const store = await storeOf(
      box,
      [
        { role: "user", content: `Is it still ${password}?` },
        { role: "tool", callId: "1", content: `${filler(200)}DB_PASSWORD=${password}\n${filler(200)}` },
        { role: "assistant", content: `Run mysql -p${password}` },
      ],
      `try ${password}`,
    );
    expect((await store.export(`try ${password}`, { out: "out", redact: true })).secrets).toBe(1);
    expect(allOf(box.path("out"))).not.toContain(password);
    expect(allOf(box.path("out"))).toContain("Run mysql -p[REDACTED]");
  });

  test("masks the pieces of a secret that another record has cut", async () => {
    const { body, lines } = privateKey();
    const digest = `asked: use ${TOKEN.slice(0, 18)}… failed: …${TOKEN.slice(-15)} then …${body[7].slice(9, 40)}`;
    const records = [
      message("user", [text(`use ${TOKEN}\n${lines.join("\n")}`)]),
      { type: "compaction", summary: digest },
    ];
    const exported = await (await storeWith(sandbox(), {}, records)).export(ID, { out: "out", redact: true });
    expect(exported.secrets).toBe(2);
    expect((await reimported(exported.path)).records[2].summary).toBe(
      "asked: use [REDACTED]… failed: …[REDACTED] then …[REDACTED]",
    );
  });

  test("leaves out signatures and encrypted reasoning, which hold text that nobody can check", async () => {
    const ciphertext = noise(160);
    const content = [
      { type: "reasoning", text: "fine", extra: { signature: ciphertext, encrypted_content: ciphertext } },
      { type: "reasoning", text: `use ${TOKEN}`, extra: { signature: ciphertext } },
    ];
    const store = await storeWith(sandbox(), {}, [message("assistant", content)]);
    const { records } = await reimported((await store.export(ID, { out: "out", redact: true })).path);
    expect(records[1].content).toEqual([
      { type: "reasoning", text: "fine" },
      { type: "reasoning", text: "use [REDACTED]" },
    ]);
  });

  test("keeps an image as it is, and says that it could not look into it", async () => {
    const box = sandbox();
    const store = await storeOf(box, [
      { role: "user", content: [{ type: "image", data: PIXEL.toString("base64") }] },
    ]);
    await store.export("work", { out: "out", redact: true });
    expect(readFileSync(box.path(`out/blobs/${hashOf(PIXEL)}`))).toEqual(PIXEL);
    expect(box.warnings).toMatchObject([{ code: "secret", message: expect.stringContaining("images") }]);
  });

  test("goes by the user's patterns and by those of the session's project, from any folder", () => {
    const box = sandbox();
    box.write(".git/HEAD", "");
    box.write("turnlog.json", JSON.stringify({ redact: { patterns: ["ACME-\\d+"] } }));
    box.write(join(box.home, "turnlog.json"), JSON.stringify({ redact: { patterns: ["Zebulon"] } }));
    box.append("work", [{ role: "user", content: "Zebulon has ACME-42" }]);
    for (const cwd of [box.cwd, box.userHome]) {
      const command = ["--export-session", "work", "--out", box.path("out"), "--to", "markdown", "--redact"];
      expect(box.ok(command, { cwd })).toContain("(2 secrets masked)");
      expect(box.read("out/work.md")).toContain("[REDACTED] has [REDACTED]");
    }
  });

  test("leaves a transcript that imports, even by a pattern that matches everything", async () => {
    const box = sandbox({ TURNLOG_CONFIG_CONTENT: JSON.stringify({ redact: { patterns: [".+"] } }) });
    const store = await storeWith(box, ...everywhere("plain"));
    const { summary } = await reimported((await store.export(ID, { out: "out", redact: true })).path);
    expect(summary).toMatchObject({ messages: 6, toolCalls: 4, toolResults: 2, usage: { cacheRead: 80 } });
  });
});

describe("--sanitize", () => {
  test.each(EVERY_FORMAT)("leaves no content in %s, in fields and records known or not", async (to) => {
    for (const value of ["our private affairs", TOKEN]) {
      const box = sandbox();
      const store = await storeWith(box, ...everywhere(value));
      expect(await store.export(ID, { out: "out", to, sanitize: true })).toMatchObject({
        masked: "sanitized",
        blobs: 0,
      });
      expect(allOf(box.path("out"))).not.toMatch(/private affairs|ghp|an artifact|a long string|as a key/);
      expect(allOf(box.path("out"))).toContain("sanitized");
    }
  });

  test.each(FORMATS)("keeps the order, the counts, the pairs and the usage in %s", async (to) => {
    const store = await storeWith(sandbox(), ...everywhere("our private affairs"));
    const { summary, records } = await reimported(
      (await store.export(ID, { out: "out", to, sanitize: true })).path,
    );
    const { messages, toolCalls, toolResults, usage, revision, createdAt } = await store.inspect(ID);
    expect(summary).toMatchObject({ messages, toolCalls, toolResults, usage, revision, createdAt });
    expect(records[0].masked).toBe("sanitized");
    const parts = records.flatMap((record) => record.content ?? []);
    expect(parts.find((part) => part.callId).callId).toBe(parts.find((part) => part.id).id);
    expect(records).toContainEqual({ seq: 10, time: createdAt, type: "foreign", kind: "from-the-future" });
  });

  test("cannot be given with --redact", () => {
    const { status, stderr } = sandbox().run([
      "--export-session",
      "a",
      "--out",
      ".",
      "--redact",
      "--sanitize",
    ]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("not both")]);
  });
});

describe.each(["redact", "sanitize"])("a copy by --%s", (how) => {
  const secretOutput = [{ role: "tool", callId: "1", content: `${filler(200)}${TOKEN}\n` }];

  test("imports beside its original, children and all, and changes nothing of it", async () => {
    const box = sandbox();
    const [parent, child] = [claudeCode(), claudeCode({ agentId: "a1" })];
    parent.prompt(`Use ${TOKEN}`);
    parent.say("No.");
    child.prompt("Look");
    const file = box.write(`claude/${parent.lines[0].sessionId}.jsonl`, jsonl(parent.lines));
    box.write("claude/agent-a1.jsonl", jsonl(child.lines));
    const store = await box.open();
    const [{ id, sourceId }] = (await store.import(file)).sessions;
    await store.rename(id, "work");
    const [records, { total }] = [await collect(store.events(id)), await store.usage()];

    const { path } = await store.export("work", { out: "out", [how]: true });
    const [copy, copiedChild] = (await store.import(path)).sessions;
    expect(copy).toMatchObject({ sourceId: null, name: how === "redact" ? "work.redacted" : null });
    expect([copy.id === id, copiedChild.parentId]).toEqual([false, copy.id]);
    expect(await collect(store.events(id))).toEqual(records);
    expect((await store.inspect(sourceId)).id).toBe(id);
    expect((await store.usage()).total).toEqual(total);
    expect((await store.import(path)).sessions.map(({ added }) => added)).toEqual([0, 0]);
  });

  test("neither replaces a backup nor is replaced by one", async () => {
    const box = sandbox();
    const store = await storeOf(box, secretOutput);
    for (const masked of [false, true]) {
      const out = box.path(`first-${masked}`);
      await store.export("work", { out, [how]: masked });
      const before = hashes(out);
      await expect(store.export("work", { out, [how]: !masked })).rejects.toMatchObject({ code: "conflict" });
      expect(hashes(out)).toEqual(before);
    }
  });

  test("never shares a folder with what is not masked, whichever came first", async () => {
    const box = sandbox();
    const store = await storeOf(box, secretOutput);
    await store.fork("work", "other");
    const refused = async (name, options, why) => {
      const before = hashes(box.path(options.out));
      await expect(store.export(name, options)).rejects.toMatchObject({
        code: "conflict",
        message: expect.stringContaining(why),
      });
      expect(hashes(box.path(options.out))).toEqual(before);
    };
    await store.export("work", { out: "masked", [how]: true });
    await store.export("other", { out: "masked", [how]: true });
    await store.fork("work", "third");
    await refused("third", { out: "masked" }, "holds a masked bundle");

    await store.export("other", { out: "whole" });
    await refused("work", { out: "whole", [how]: true }, "a bundle that is not masked");
    for (const name of readdirSync(box.path("whole")))
      if (name.startsWith("other")) rmSync(box.path(`whole/${name}`));
    await refused("work", { out: "whole", [how]: true }, "1 blob that nothing has masked");
  });

  test("is marked even when damage took the header", async () => {
    const box = sandbox({ TURNLOG_FORMAT: "jsonl" });
    const store = await storeOf(box, secretOutput);
    const { id, transcript } = await store.inspect("work");
    writeFileSync(transcript, readFileSync(transcript, "utf8").replace(/^.*/, "damage"));
    const { records } = await reimported((await store.export(id, { out: "out", [how]: true })).path);
    expect(records[0]).toMatchObject({ seq: 1, type: "header", masked: expect.stringContaining(how) });
  });
});

test("a .env that was printed, offloaded and checkpointed stays out of git, exports and other users' reach", () => {
  const box = sandbox({ TURNLOG_HOME: "store" });
  const env = `${filler(200)}GITHUB_TOKEN=${TOKEN}\n${filler(200)}`;
  box.write(".gitignore", ".env\n");
  box.append("work", [{ role: "tool", content: env }]);
  box.ok(["--write-file", ".env", "--session", "work"], { input: env });
  box.ok(["--compact", "work"]);
  box.ok(["--export-session", "work", "--redact", "--out", "../out"]);
  expect(allOf(box.path("../out"))).toContain("GITHUB_TOKEN=[REDACTED]");
  expect(allOf(box.path("../out"))).not.toContain(TOKEN);
  for (const folder of ["store", ".turnlog"]) {
    expect(allOf(box.path(folder))).toContain(TOKEN);
    expect(box.exec("find", [folder, "-perm", "/077"])).toMatchObject({ status: 0, stdout: "" });
  }
  const git = box.exec("sh", ["-c", "git init -q -b main && git status --porcelain"]);
  expect(git.stdout).toBe("?? .gitignore\n");
});

test("masking again with one more pattern removes the blobs of the first attempt", () => {
  const box = sandbox();
  box.append("work", [{ role: "tool", callId: "1", content: `${filler(200)}ACME-42\n${filler(200)}` }]);
  const command = ["--export-session", "work", "--out", "out", "--redact"];
  box.ok(command);
  expect(allOf(box.path("out"))).toContain("ACME-42");
  box.ok(command, {
    env: { TURNLOG_CONFIG_CONTENT: JSON.stringify({ redact: { patterns: ["ACME-\\d+"] } }) },
  });
  expect(allOf(box.path("out"))).not.toContain("ACME-42");
});

test("a backup is not replaced by one with fewer records", async () => {
  const box = sandbox({ TURNLOG_FORMAT: "jsonl" });
  const store = await storeOf(box, [message("user", [text("one")]), message("user", [text("two")])]);
  await store.export("work", { out: "out" });
  const [before, { transcript }] = [hashes(box.path("out")), await store.inspect("work")];
  writeFileSync(transcript, readFileSync(transcript, "utf8").replace(/.*"two".*\n/, ""));
  await expect(store.export("work", { out: "out" })).rejects.toMatchObject({ code: "conflict" });
  expect(hashes(box.path("out"))).toEqual(before);
});

test.each(["jsonl", "html"])(
  "an unmasked %s export warns of a secret, without showing or masking it",
  (to) => {
    const box = sandbox();
    const command = ["--export-session", "work", "--out", "out", "--to", to, "--raw"];
    box.append("work", [{ role: "user", content: "hello" }]);
    expect(box.run(command).stderr).toBe("");
    box.append("work", [{ role: "tool", callId: "1", content: `${filler(200)}${TOKEN}\n${filler(200)}` }]);
    const { status, stderr } = box.run(command);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/1 secret, first in record 4 .*--redact/)]);
    expect(stderr).not.toContain(TOKEN);
    expect(allOf(box.path("out"))).toContain(TOKEN);
  },
);

test("a title that ends in the middle of a key is masked", async () => {
  const store = await storeOf(sandbox(), [{ role: "user", content: `${"word ".repeat(20)}${TOKEN}` }]);
  expect((await store.inspect("work")).title).toContain(TOKEN.slice(0, 12));
  expect((await store.inspect("work", { mask: true })).title).toMatch(/word \[REDACTED\]…$/);
  await store.fork("work", "fork");
  expect(JSON.stringify(await collect(store.events("fork", { mask: true })))).not.toContain(
    TOKEN.slice(0, 12),
  );
});

test.skipIf(!CORPUS)("raises no false alarm on real sessions", async () => {
  const store = await sandbox().open();
  const counts = [];
  for (const { path } of corpusFiles("claude-code", "codex", "pi")) {
    const [{ id }] = (await store.import(path, { index: false })).sessions;
    counts.push((await store.export(id, { out: id })).secrets);
  }
  expect(new Set(counts)).toEqual(new Set([0]));
});
