/** Masked copies of a session that has steps, pins, compactions, drops and notes. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TARGETS, violations } from "../projection/checkers.js";
import { turn } from "../projection/histories.js";
import { collect, hashes, sandbox } from "../support/sandbox.js";
import { append, calling, configure, equipped, write } from "../tools/calling.js";
import { githubToken } from "./fakes.js";

const TOKEN = githubToken("shaped");
const PASSWORD = "correct-horse-battery-staple";
const env = { TURNLOG_PROJECTION_TURNS: "2", TURNLOG_PROJECTION_TOOL_STUBS: "1" };
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const FAILURE = `error: PRIVATE login as DB_PASSWORD=${PASSWORD} was refused`;

async function shaped(patterns = []) {
  const scene = await equipped({ env, config: { continuity: true, redact: { patterns } } });
  const { store, session, ok } = scene;
  const said = (where) => `PRIVATE ${where} ${TOKEN}`;
  const turns = async (...numbers) => {
    for (const n of numbers)
      for (const message of turn(n, `${said("output")}\n`.repeat(3)).with(0, {
        role: "user",
        content: said(`prompt ${n}`),
      }))
        await session.append(message);
  };
  await session.append({ role: "system", content: said("instructions") });
  await session.configure({
    system: [{ type: "text", text: said("system") }],
    tools: [
      {
        name: "bash",
        description: said("tool"),
        input_schema: { type: "object", properties: { PRIVATE: { description: said("field") } } },
      },
    ],
  });
  await session.pin(said("pin"));
  await store.addExperience(said("lesson"));
  await turns(1, 2, 3, 4, 5, 6);
  // The recap cuts this command within the password, which is then in no telling place and has no digit.
  const command = `${"x".repeat(181)} ${PASSWORD}`;
  await session.append([
    { role: "user", content: "log in" },
    { role: "assistant", content: [{ type: "tool_call", id: "c", name: "bash", input: { command } }] },
    { role: "tool", callId: "c", content: FAILURE, exitCode: 1 },
    { role: "assistant", content: "It failed." },
  ]);
  await session.compact({ summarize: () => said("summary") });
  await turns(7);
  await session.compact();
  await session.uncompact();
  await ok("notes", write("PRIVATE/plan", `PRIVATE key ${TOKEN.slice(0, 9)}`));
  const written = await ok("notes", append("PRIVATE/plan", `${TOKEN.slice(9)} end`, 1));
  await calling(session.tools({ agent: "PRIVATE" }).call).ok("notes", write(TOKEN, "x"), { callId: TOKEN });
  await session.append([
    { role: "user", content: "note it" },
    { role: "assistant", content: [{ type: "tool_call", id: "n", name: "notes", input: {} }] },
    { role: "tool", callId: "n", content: JSON.stringify(written) },
  ]);
  await turns(8, 9);
  await session.drop(2);
  await session.undrop();
  await session.drop();
  await session.close();
  return { ...scene, written };
}

/** Exports, and imports into another store. `text` is every byte of the export. */
async function copied({ box, store }, masking) {
  const { path } = await store.export("s", { out: "out", [masking]: true });
  const text = Object.keys(hashes(box.path("out")))
    .map((name) => readFileSync(box.path(`out/${name}`), "utf8"))
    .join("\n");
  const elsewhere = sandbox(env);
  configure(elsewhere, { continuity: true });
  const there = await elsewhere.open();
  const [{ id }] = (await there.import(path)).sessions;
  expect(elsewhere.warnings).toEqual([]);
  return { text, there, id };
}

async function shapeOf(store, session) {
  const records = (await collect(store.events(session))).map(
    ({ type, cause, from, stubsBefore, to, turns, compaction, undoes, pins }) => ({
      type,
      cause,
      from,
      stubsBefore,
      to,
      turns,
      compaction,
      undoes,
      pins: pins?.length,
    }),
  );
  const { kept, dropped, lastBreak } = (await store.project(session, { to: "anthropic" })).explanation;
  return { records, kept, dropped, lastBreak };
}

test.each([
  ["sanitize", [], ["PRIVATE"]],
  ["redact", [], []],
  ["redact", ["\\w+"], ["PRIVATE "]],
])(
  "a copy made by %s %j keeps the conversation, leaks nothing and projects validly",
  async (masking, patterns, more) => {
    const scene = await shaped(patterns);
    const secrets = [
      TOKEN.slice(0, 9),
      TOKEN.slice(-9),
      PASSWORD.slice(0, 9),
      sha256(FAILURE).slice(0, 10),
      scene.written.sha256,
      ...more,
    ];
    const stored = JSON.stringify(await collect(scene.store.events("s")));
    expect(secrets.filter((secret) => !stored.includes(secret))).toEqual([]);
    expect(stored).toContain(`${PASSWORD.slice(0, 17)}…`);

    const { text, there, id } = await copied(scene, masking);
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
    const shape = await shapeOf(scene.store, "s");
    expect(shape.records.map(({ cause }) => cause)).toEqual(
      expect.arrayContaining(["configure", "pin", "turns", "compact", "uncompact", "drop", "undrop"]),
    );
    if (masking === "sanitize") expect(await shapeOf(there, id)).toEqual(shape);
    for (const to of TARGETS)
      expect(violations(to, (await there.project(id, { to })).request), to).toEqual([]);
    expect(await there.undrop(id)).toMatchObject({ turns: 1 });
    expect((await there.notes(id)).map(({ revision }) => revision).sort()).toEqual(
      masking === "sanitize" ? [1, 2] : [],
    );
  },
);

test("a redacted copy has no system prompt, tools, pins or notes, since its page shows none", async () => {
  const { text } = await copied(await shaped(), "redact");
  expect(text).toContain("PRIVATE prompt 1 [REDACTED]");
  expect(text).not.toMatch(/PRIVATE (?:system|tool|field|key)|"pins"/);
});

test("a secret that is only in a note is warned of in a bundle, and not in a page, which has no notes", async () => {
  const { box, store, ok } = await equipped();
  await ok("notes", write("a", TOKEN));
  const page = await store.export("s", { out: "page", to: "markdown", redact: false });
  expect([page.secrets, box.read(page.path).includes(TOKEN)]).toEqual([0, false]);
  await store.export("s", { out: "out" });
  expect(box.warnings).toMatchObject([
    { code: "secret", message: expect.stringContaining("first in the notes") },
  ]);
});
