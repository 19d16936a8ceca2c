// Random calls give the same answers, errors and requests on PostgreSQL as on files, byte for byte.
import { existsSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { seeded } from "../support/random.js";
import { collect } from "../support/sandbox.js";
import { databaseSandboxes } from "./database.js";

const database = databaseSandboxes();

const NAMES = ["a", "b", "c"];
const TARGETS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"];
const TEXTS = [
  "plain",
  "nul \0 byte",
  "lone \ud83d half",
  "'; DROP TABLE records; --",
  '\x01"x"',
  "日本語 \\u0000",
];
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SETTINGS = { continuity: true, usagePersist: true, projection: { turns: 2, toolStubs: 2 } };

/** Returns one random call of an open session. All its choices are made here, so it can be run twice. */
function sessionCall({ below, pick }, blobs) {
  const text = `${pick(TEXTS)} ${below(4)}`;
  const id = `m${below(12)}`;
  const callId = `c${below(1e6)}`;
  const dryRun = below(5) === 0;
  const small = 1 + below(3);
  const to = pick(TARGETS);
  const whole = below(4) === 0;
  const usage = { input: below(900), output: below(90), cacheRead: below(50) };
  const reply = {
    role: "assistant",
    model: pick(["gpt-4o", "claude-opus-4-5"]),
    usage,
    responseId: `r${below(40)}`,
  };
  const output = `${text.toWellFormed()}\n`.repeat(pick([1, 600]));
  const picture = { type: "image", mediaType: "image/png", data: PIXEL };
  const blob = pick(blobs) ?? "abcdef";
  const note = {
    action: pick(["write_file", "append_to_file"]),
    name: "n",
    content: text,
    expected_revision: below(3),
  };
  const turn = async (session) => [
    await session.append(
      { role: "user", content: [{ type: "text", text }, ...(whole ? [picture] : [])] },
      { id },
    ),
    await session.project({ to }),
    await session.append({
      ...reply,
      content: [{ type: "tool_call", id: callId, name: "read", input: { text } }],
    }),
    await session.append({ role: "tool", callId, content: output }, { id: callId }),
    await session.append({ role: "tool", callId, content: output }, { id: callId }),
    await session.append({ role: "assistant", content: text, usage }),
  ];
  return pick([
    ...Array(8).fill(turn),
    (session) => session.project({ to, whole }),
    (session) => session.project({ to, budget: 300 }),
    (session) => session.messages({ limit: small * 3 }),
    (session) => session.messages({ before: id }),
    (session) => session.edit(id, { role: "user", content: text }),
    (session) => session.regenerate(whole ? id : undefined, { dryRun }),
    (session) => session.appendCustom("state", { text }, { dryRun }),
    (session) => session.custom(),
    (session) => session.configure({ system: text }, { dryRun }),
    (session) => session.update({ title: text, profile: text, metadata: { [text]: small } }, { dryRun }),
    (session) => session.pin(text, { dryRun }),
    (session) => session.unpin(small, { dryRun }),
    (session) => session.drop(small, { dryRun }),
    (session) => session.undrop({ force: whole, dryRun }),
    (session) => session.compact({ dryRun }),
    (session) =>
      session.compact({ summarize: async () => "They read some files, and agreed on the next step." }),
    (session) => session.uncompact({ dryRun }),
    (session) => session.autoCompact({ budget: 3000 }),
    (session) => session.readArtifact(blob, { limit: 2 }),
    (session) => session.readArtifact(`before-${small * 5}`),
    (session) => session.tools().call("notes", note),
    (session) => session.tools().call("read_artifact", { id: blob, limit: 2 }),
    (session) => session.summary(),
  ]);
}

/** Returns one random call of a scope. */
function scopeCall(random, blobs) {
  const { below, pick } = random;
  const name = pick(NAMES);
  const other = pick([...NAMES, "d"]);
  const text = `${pick(TEXTS)} ${below(4)}`;
  const dryRun = below(5) === 0;
  const small = 1 + below(3);
  const blob = pick(blobs) ?? "abcdef";
  const to = pick(TARGETS);
  const by = pick(["model", "session", "day", "profile"]);
  const opening = pick([
    {},
    {},
    {},
    {},
    { parent: other },
    { dryRun: true },
    { ephemeral: true },
    { title: text },
  ]);
  const filter = pick([
    {},
    { archived: "both", roots: false },
    { archived: true },
    { group: "team" },
    { profile: text },
    { metadata: { [text]: small } },
    { model: "GPT" },
    { children: name },
    { sort: "created" },
  ]);
  const calls = Array.from({ length: 1 + below(5) }, () => sessionCall(random, blobs));
  const work = async (scope) => {
    const session = await scope.session(name, opening);
    const results = [];
    for (const call of calls) results.push(await outcome(() => call(session)));
    await session.close();
    return results;
  };
  return pick([
    ...Array(20).fill(work),
    async (scope) => {
      const first = await scope.list({ ...filter, limit: small });
      return [first.sessions, first.total, (await scope.list({ ...filter, cursor: first.cursor })).sessions];
    },
    (scope) => scope.list(filter),
    (scope) => scope.latest(),
    (scope) => scope.inspect(name, { details: true }),
    (scope) => scope.usage({ by }),
    (scope) => scope.usage({ session: name }),
    (scope) => collect(scope.events(name, { afterSeq: small, mask: dryRun })),
    (scope) => collect(scope.log(name, { limit: small * 4 })),
    (scope) => scope.messages(name),
    (scope) => scope.project(name, { to }),
    (scope) => scope.notes(name),
    (scope) => scope.update(name, { title: text, metadata: { [text]: small } }, { dryRun }),
    (scope) => scope.rename(name, other, { dryRun }),
    (scope) => scope.fork(name, other, { at: small === 1 ? 6 : undefined, dryRun }),
    (scope) => scope.archive(name, { dryRun }),
    (scope) => scope.restore(name, { dryRun }),
    (scope) => scope.group(name, small === 1 ? null : "team", { dryRun }),
    async (scope) => {
      const { sessions, copies } = await scope.delete(other, { dryRun });
      return { sessions, copies };
    },
    (scope) => scope.compact(name, { dryRun }),
    (scope) => scope.drop(name, 1, { dryRun }),
    (scope) => scope.pin(name, text, { dryRun }),
    (scope) => scope.readArtifact(blob, { limit: 2 }),
    (scope) => scope.grepArtifact(blob, "l", { limit: 2 }),
  ]);
}

async function outcome(call) {
  try {
    return await call();
  } catch (error) {
    if (error.name !== "TurnlogError") throw error;
    return { refused: error.code, message: error.message };
  }
}

/**
 * Serialises a result without what may differ: a transcript's path, the order of a usage report's fields, and
 * the random part of each id.
 */
function comparable(result) {
  const replace = (key, value) => {
    if (key === "usage" && value) return Object.entries(JSON.parse(JSON.stringify(value))).sort();
    return key === "transcript" ? undefined : value;
  };
  return JSON.stringify(result ?? null, replace, 1).replace(/\b(\d{8}-\d{6})-[0-9a-f]{8}\b/g, "$1");
}

test.for([
  { seed: 1, pooled: false },
  { seed: 2, pooled: false },
  { seed: 3, pooled: false },
  { seed: 4, pooled: false },
  { seed: 1, pooled: true },
])("seed $seed, through PgBouncer: $pooled", async ({ seed, pooled }) => {
  const box = await database({}, { pooled });
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2026, 0, 1) });
  onTestFinished(() => vi.useRealTimers());
  const files = await box.open({ home: box.path("../files"), settings: SETTINGS });
  const machines = [await box.connect({ settings: SETTINGS }), await box.connect({ settings: SETTINGS })];
  const random = seeded(seed);
  const blobs = [];
  let answered = 0;
  for (let step = 0; step < 220; step++) {
    vi.setSystemTime(Date.now() + 3_600_000);
    const tenant = random.pick(["one", "one", "one", "two"]);
    const call = scopeCall(random, blobs);
    const expected = comparable(await outcome(() => call(files.scope(tenant))));
    const machine = random.pick(machines);
    expect(comparable(await outcome(() => call(machine.scope(tenant)))), `step ${step}`).toBe(expected);
    for (const [, id] of expected.matchAll(/artifact=([0-9a-f]{16})/g))
      if (!blobs.includes(id)) blobs.push(id);
    if (!expected.startsWith('{\n "refused"')) answered++;
  }
  expect(answered).toBeGreaterThan(120);
  expect(blobs.length).toBeGreaterThan(2);
  expect(existsSync(box.home)).toBe(false);
});
