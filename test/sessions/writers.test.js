import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { seeded } from "../support/random.js";
import { BIN, FORMATS, jsonl, sandbox, until } from "../support/sandbox.js";

const user = (content) => ({ role: "user", content });
const messages = (box, name) =>
  box.json(["--session-events", name]).events.filter(({ type }) => type === "message");

async function runningWriter(box) {
  const writer = box.start(["--append", "work", "--json"]);
  writer.stdin.write(jsonl([user("first")]));
  await until(() => writer.out.includes("seq"));
  return writer;
}

test("a second writer is refused, is told who has the session, and can fork it", async () => {
  const box = sandbox();
  const writer = await runningWriter(box);
  for (const args of [
    ["--append", "work"],
    ["--rename-session", "work", "--as", "x"],
    ["--delete-session", "work", "--yes"],
  ]) {
    expect(box.run(args, { input: jsonl([user("intruder")]) })).toMatchObject({
      status: 3,
      stderr: expect.stringContaining(`process ${writer.pid}`),
    });
  }
  expect(box.json(["--inspect-session", "work"]).status).toBe("running");
  expect(box.json(["--fork-session", "work", "--as", "mine"])).toMatchObject({ messages: 1, status: "idle" });
  box.ok(["--write-file", "a.txt", "--session", "work"], {
    input: "a checkpoint does not wait for the writer",
  });
  writer.stdin.end(jsonl([user("second")]));
  await writer.ended;
  expect(messages(box, "work").map(({ content }) => content[0].text)).toEqual(["first", "second"]);
  expect(box.json(["--inspect-session", "work"]).status).toBe("idle");
});

test("one process cannot open a session twice either", async () => {
  const store = await sandbox().open();
  await store.session("work");
  await expect(store.session("work")).rejects.toMatchObject({ code: "running" });
});

test("a killed writer's lock dies with it, even if its process id is now another's", async () => {
  const box = sandbox();
  const writer = await runningWriter(box);
  writer.kill("SIGKILL");
  await writer.ended;
  const note = join(box.home, "running", box.json(["--inspect-session", "work"]).id);
  writeFileSync(note, readFileSync(note, "utf8").replace(String(writer.pid), String(process.pid)));
  expect(box.json(["--inspect-session", "work"]).status).toBe("orphaned");
  box.append("work", [user("second")]);
  expect(box.json(["--inspect-session", "work"])).toMatchObject({ status: "idle", messages: 2 });
});

test("a writer that is told to stop records that it was", async () => {
  const box = sandbox();
  const writer = await runningWriter(box);
  writer.kill("SIGTERM");
  expect(await writer.ended).toEqual([null, "SIGTERM"]);
  expect(box.json(["--inspect-session", "work"]).status).toBe("killed");
});

test("short writers that race for a new name make one session and lose nothing", async () => {
  const box = sandbox();
  const writers = Array.from({ length: 6 }, (_, index) => {
    const writer = box.start(["--append", "work"]);
    writer.stdin.end(jsonl([user(`from ${index}`)]));
    return writer;
  });
  const codes = (await Promise.all(writers.map(({ ended }) => ended))).map(([code]) => code);
  // On a loaded machine one may hold the session for long enough that another is refused.
  expect(codes.filter((code) => code !== 0 && code !== 3)).toEqual([]);
  expect(box.json(["--list-sessions"]).sessions).toMatchObject([
    { messages: codes.filter((code) => code === 0).length },
  ]);
});

describe.each(FORMATS)("%s", (format) => {
  test("what was acknowledged survives a kill, with its artifact", async () => {
    const [box, random] = [sandbox({ TURNLOG_FORMAT: format }), seeded(11)];
    const acknowledged = new Map();
    for (let round = 0; round < 6; round++) {
      const inputs = Array.from({ length: 300 }, (_, index) =>
        `${round}.${index} `.repeat(index % 5 === 0 ? 900 : 1 + random.below(300)),
      );
      const writer = box.start(["--append", "work", "--json"]);
      writer.stdin.write(jsonl(inputs.map((content) => ({ role: "tool", content }))));
      const wanted = 1 + random.below(60);
      await until(() => writer.out.split("\n").length > wanted);
      writer.kill("SIGKILL");
      await writer.ended;
      for (const [index, line] of writer.out.split("\n").slice(0, -1).entries())
        acknowledged.set(JSON.parse(line).seq, inputs[index]);
    }
    const [store, stored] = [await box.open(), new Map()];
    for (const {
      seq,
      content: [{ artifact, content }],
    } of messages(box, "work")) {
      stored.set(
        seq,
        artifact ? Buffer.from(await store.artifact(artifact.blob)).toString() : content[0].text,
      );
    }
    expect([...acknowledged].filter(([seq, text]) => stored.get(seq) !== text)).toEqual([]);
    expect(await store.inspect("work")).toMatchObject({ damaged: 0, messages: stored.size });
  });

  test("a full disk refuses the record, and leaves the transcript whole", () => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    box.append("work", [user("before")]);
    const input = jsonl([user("fits"), user("x".repeat(400_000)), user("never reached")]);
    const full = box.exec(
      "bash",
      ["-c", 'ulimit -f 200; exec "$@"', "-", process.execPath, BIN, "--append", "work", "--json"],
      { input },
    );
    expect(full).toMatchObject({
      status: 1,
      stdout: '{"seq":4}\n',
      stderr: expect.stringMatching(/Line 2 was not appended. No room to write/),
    });
    box.append("work", [user("after")]);
    expect(box.run(["--session-log", "work"]).stderr).toBe("");
    expect(messages(box, "work").map(({ content }) => content[0].text)).toEqual(["before", "fits", "after"]);
  });

  test("a follower gets each record once, through a burst and a conversion, until the session is deleted", async () => {
    const box = sandbox({ TURNLOG_FORMAT: format });
    box.append(
      "work",
      Array.from({ length: 15 }, (_, index) => user(`old ${index}`)),
    );
    const follower = box.start(["--inspect-session", "work", "--follow", "--json", "-n", "2"]);
    await until(() => follower.out.includes("old 14"));
    const burst = ["a\u2028b\u2029c\u0085d", ...Array.from({ length: 50 }, (_, index) => `new ${index}`)];
    box.append("work", burst.map(user));
    box.ok(["--convert-session", "work", "--to", format === "jsonl" ? "msgpack" : "jsonl"]);
    box.append("work", [user("converted")]);
    await until(() => follower.out.includes("converted"));
    box.ok(["--delete-session", "work", "--yes"]);
    await follower.ended;
    const seen = follower.out
      .trimEnd()
      .split("\n")
      .map(JSON.parse)
      .filter(({ type }) => type === "message");
    expect(seen.map(({ content }) => content[0].text)).toEqual(["old 13", "old 14", ...burst, "converted"]);
    expect(follower.err).toContain("has been deleted");
  });
});

test("the library stops following when its signal aborts", async () => {
  const store = await sandbox().open();
  const session = await store.session("work");
  const [stop, seen] = [new AbortController(), []];
  await session.append(user("1"));
  for await (const { content } of store.follow("work", { signal: stop.signal })) {
    if (seen.push(content[0].text) < 3) await session.append(user(String(seen.length + 1)));
    else stop.abort();
  }
  expect(seen).toEqual(["1", "2", "3"]);
});
