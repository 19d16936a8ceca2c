// The index keeps up without looking at every transcript. These stores are larger than its rolling check.
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN, collect, jsonl, ROOT, sandbox } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });

/** A session named "work" among many that were copied in by hand, with an index that is up to date. */
function crowded(others = 1500) {
  const box = sandbox();
  box.append("work", [user("the first message")]);
  const { transcript, id } = box.json(["--inspect-session", "work"]);
  box.append("other", [user("filler")]);
  const other = box.json(["--inspect-session", "other"]).transcript;
  for (let n = 0; n < others; n++) copyFileSync(other, join(box.home, "sessions", `${1000 + n}.msgpack`));
  box.ok(["--search-sessions", "filler"]);
  const listed = () => box.json(["--list-sessions", "-n", "5000"]).sessions.find((each) => each.id === id);
  return Object.assign(box, {
    id,
    transcript,
    other,
    listed,
    marks: () => readdirSync(join(box.home, "changed")),
  });
}

/** How many files in sessions/ the command looks at or lists. */
function statsIn(box, args) {
  const spy = box.write(
    "../spy.cjs",
    `const fs = require("fs"), { statSync, readdirSync } = fs; let n = 0;
     fs.readdirSync = (path, ...rest) => {
       const names = readdirSync(path, ...rest);
       if (String(path).endsWith("/sessions")) n += names.length;
       return names;
     };
     fs.statSync = (path, ...rest) => ((n += String(path).includes("/sessions/")), statSync(path, ...rest));
     process.on("exit", () => fs.writeFileSync(__filename + ".out", String(n)));`,
  );
  box.ok(args, { env: { NODE_OPTIONS: `--require ${spy}` } });
  return Number(box.read("../spy.cjs.out"));
}

test("a list, a search and an inspection look at a fixed number of transcripts", () => {
  const box = crowded();
  box.append("work", [user("more")]);
  for (const args of [["--list-sessions"], ["--search-sessions", "first"], ["--inspect-session", "work"]]) {
    const stats = statsIn(box, args);
    expect(stats, args[0]).toBeGreaterThan(100);
    expect(stats, args[0]).toBeLessThan(160);
  }
  // A new file has the folder listed, once.
  expect(statsIn(box, ["--fork-session", "work", "--as", "fork"])).toBeLessThan(1510 + 160);
});

test("a mark stays while its writer runs, and goes once a reader has caught up", async () => {
  const box = crowded();
  const session = await (await box.open()).session("work");
  for (const messages of [2, 3]) {
    await session.append(user("more"));
    expect([box.listed().messages, box.marks()]).toEqual([messages, [box.id]]);
  }
  await session.close();
  expect([box.listed().status, box.marks()]).toEqual(["idle", []]);
});

test("a file that is copied in or removed is noticed at once", () => {
  const box = crowded();
  const total = () => box.json(["--list-sessions"]).total;
  copyFileSync(box.other, join(box.home, "sessions/beef.msgpack"));
  expect(total()).toBe(1503);
  rmSync(box.transcript);
  expect([total(), box.json(["--search-sessions", '"first"']).total]).toEqual([1502, 0]);
});

test.each([[["--inspect-session", "work"]], [["--sync"]], [["--doctor"]]])(
  "an append that left no mark is found by %j",
  (args) => {
    const box = crowded();
    box.append("work", [user("as an older turnlog would")]);
    rmSync(join(box.home, "changed", box.id));
    box.ok(args);
    expect(box.listed().messages).toBe(2);
  },
);

test("a kill at any write of an append leaves the transcript as the index has it, or marked", () => {
  const box = crowded(300);
  const seen = new Set();
  for (let at = 1, killed = true; killed; at++) {
    const size = statSync(box.transcript).size;
    const args = ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN, "--append", "work"];
    killed = box.exec(process.execPath, args, {
      input: jsonl([user("more")]),
      env: { KILL_AT: String(at) },
    }).signal;
    seen.add(
      `${box.marks().includes(box.id) ? "marked" : "unmarked"}, ${statSync(box.transcript).size > size ? "grown" : "as it was"}`,
    );
    expect(box.listed().revision).toBe(box.json(["--session-events", "work"]).events.at(-1).seq);
  }
  expect([...seen]).toEqual(["unmarked, as it was", "marked, as it was", "marked, grown"]);
});

test("a copy of a store passes the doctor, and answers with its own paths", () => {
  const box = crowded(3);
  const env = { TURNLOG_HOME: join(box.root, "copy") };
  box.exec("cp", ["-a", box.home, env.TURNLOG_HOME]);
  expect(box.json(["--doctor"], { env }).findings).toEqual([]);
  expect(box.json(["--inspect-session", "work"], { env }).transcript).toContain(env.TURNLOG_HOME);
});

test("a store that may only be read is searched by its index, and shows what is newer than that", () => {
  const box = crowded(3);
  const readOnly = (...args) => {
    box.exec("chmod", ["-R", "a-w", box.home]);
    const result = box.runUnprivileged([...args, "--json"]);
    box.exec("chmod", ["-R", "u+w", box.home]);
    return { ...JSON.parse(result.stdout), stderr: result.stderr };
  };
  expect(readOnly("--search-sessions", "first")).toMatchObject({ total: 1, stderr: "" });
  box.append("work", [user("newer")]);
  expect(readOnly("--inspect-session", "work")).toMatchObject({ messages: 2, stderr: "" });
  expect(readOnly("--search-sessions", "newer").total).toBe(1);
});

test.each(["msgpack", "jsonl"])("reading after a seq skips the start of a %s transcript", async (format) => {
  const box = sandbox({ TURNLOG_CONFIG_CONTENT: JSON.stringify({ format, lid: false }) });
  const store = await box.open();
  const session = await store.session("long");
  for (let n = 0; n < 400; n++) await session.append(user("x".repeat(n % 50 === 0 ? 40_000 : 500)));
  await session.close();
  const { revision, transcript } = session.summary();
  for (const afterSeq of [1, 2, 51, 52, 199, revision - 1, revision, revision + 5]) {
    const seqs = (await collect(store.events("long", { afterSeq }))).map(({ seq }) => seq);
    expect(seqs).toEqual(
      Array.from({ length: Math.max(0, revision - afterSeq) }, (_, n) => afterSeq + 1 + n),
    );
  }
  box.write(transcript, readFileSync(transcript).fill(0, 2000, 3000));
  await collect(store.events("long", { afterSeq: revision - 1 }));
  expect(box.warnings).toEqual([]);
  await collect(store.events("long"));
  expect(box.warnings).toMatchObject([{ code: "damage" }]);
});
