import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../src/model/ids.ts";
import { layout } from "../../src/storage/layout.ts";
import { mendEverything } from "../support/doctor.js";
import { project } from "../support/project.js";
import { BIN, collect, ROOT } from "../support/sandbox.js";

const output = (word) => ({ role: "tool", content: `${word} `.repeat(900), usage: { input: 1 } });

test.each([
  ["delete", ["--delete-session", "target", "--yes"]],
  [
    "prune",
    ["--prune-sessions", "--older-than", "0", "--include-recent", "--profile", "old", "--delete", "--yes"],
  ],
  ["gc", ["--gc", "--older-than", "0", "--yes"]],
  ["convert", ["--convert-session", "target", "--to", "jsonl"]],
  ["repair", ["--repair-session", "target", "--apply", "--expected-revision", "5"]],
])(
  "killing %s at any write leaves a store that the doctor passes or mends, and the other sessions whole",
  async (name, args) => {
    const box = await project({ a: "before" });
    box.append(
      "target",
      [{ role: "user", content: "prompt" }, output("own"), output("shared")],
      "--profile",
      "old",
    );
    box.append("child", [output("child")], "--parent", "target");
    box.append("bystander", [output("shared"), output("other")]);
    box.ok(["--write-file", "a", "--session", "target"], { input: "after" });
    const { transcript } = box.json(["--inspect-session", "target"]);
    if (name === "repair")
      writeFileSync(transcript, readFileSync(transcript, "latin1").replace("prompt", "PROMPT"), "latin1");
    const recordsOf = async (session) => {
      const store = await box.open();
      const found = (await store.list({ roots: false })).sessions.some((each) => each.name === session);
      const records = found ? await collect(store.events(session)) : undefined;
      return { store, records: records?.filter(({ type }) => type !== "repair") };
    };
    const whole = {
      target: (await recordsOf("target")).records,
      bystander: (await recordsOf("bystander")).records,
    };
    const pristine = join(box.root, "pristine");
    cpSync(box.home, pristine, {
      recursive: true,
      preserveTimestamps: true,
      filter: (path) => !path.includes("index.db"),
    });

    let kills = 0;
    for (let signal = true; signal; kills++) {
      rmSync(box.home, { recursive: true });
      cpSync(pristine, box.home, { recursive: true, preserveTimestamps: true });
      ({ signal } = box.exec(
        process.execPath,
        ["--require", `${ROOT}/test/support/kill-at.cjs`, BIN, ...args],
        { env: { KILL_AT: String(kills + 1) } },
      ));
      const { store, records } = await recordsOf("bystander");
      if ((await store.doctor()).findings.length > 0) mendEverything(box);
      expect(records, `write ${kills + 1}`).toEqual(whole.bystander);
      expect(
        ["shared", "other"].map((word) => existsSync(layout(box.home).blob(sha256(output(word).content)))),
      ).toEqual([true, true]);
      const target = await recordsOf("target");
      if (target.records || (name !== "delete" && name !== "prune"))
        expect(target.records).toEqual(whole.target);
    }
    expect(kills).toBeGreaterThan(4);
  },
);

test("writers, hooks, forks, deletes and collection at once never leave a reference without its blob", async () => {
  const box = await project({ file: "start" });
  // Few contents, so that one process is always storing what another has just found to be garbage.
  const prelude = `
    import { execFileSync } from "node:child_process";
    import { existsSync, writeFileSync } from "node:fs";
    const store = await openStore({ durability: "process" });
    const text = (n) => \`content \${n % 3} \`.repeat(400);
    const check = async (name) => {
      for await (const { blobs = [] } of store.events(name)) for (const blob of blobs) await store.artifact(blob);
    };`;
  const writer = (who) => `${prelude}
    for (let n = 0; n < 40; n++) {
      const session = await store.session("${who}" + n);
      await session.append({ role: "tool", content: text(n) });
      await session.close();
      await store.fork(session.id, "fork of ${who}" + n);
      await store.delete(session.id);
      await check("fork of ${who}" + n);
      if (n < 39) await store.delete("fork of ${who}" + n);
    }`;
  const hooks = `${prelude}
    const hook = (event, n, tool) => execFileSync(process.execPath, [${JSON.stringify(BIN)}, "--hook", "claude-code"], {
      input: JSON.stringify({ session_id: "s", cwd: process.cwd(), hook_event_name: event, tool_use_id: "c" + n, tool_name: tool, tool_input: { file_path: "file", command: "x" } }),
    });
    for (let n = 0; n < 10; n++) {
      const tool = n % 2 ? "Bash" : "Write";
      hook("PreToolUse", n, tool);
      writeFileSync("file", "version " + n);
      hook("PostToolUse", n, tool);
    }`;
  const collector = box.program(`${prelude}
    let runs = 0;
    for (; !existsSync("../done"); runs++) await store.gc();
    console.log(runs);`);
  const workers = [writer("a"), writer("b"), hooks].map((source) => box.program(source));
  await Promise.all(workers.map(({ ended }) => ended));
  box.write("../done", "");
  await collector.ended;
  expect([...workers, collector].map(({ exitCode, err }) => [exitCode, err])).toEqual(Array(4).fill([0, ""]));
  expect(Number(collector.out)).toBeGreaterThan(1);
  expect(box.json(["--doctor"])).toMatchObject({ findings: [], sessions: 2 });
  await box.workspace.restore(1);
  expect(box.read("file")).toBe("start");
});
