import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sandbox, until } from "./sandbox.js";

const SECRET = "zebra20481024";
const SCRUB = ["--scrub-secrets", "--pattern", "zebra[0-9]+", "--yes"];

const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith("locks"))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));

function storeWithSecret(t) {
  const box = sandbox(t);
  const messages = ["the heron", `my password is ${SECRET}`].map((content) => ({ role: "user", content }));
  box.append("chat", messages);
  assert.doesNotMatch(box.run(["--search-sessions", SECRET]).stderr, /index/);
  assert(filesHolding(box.home, SECRET).some((path) => path.includes("index.db")));
  return box;
}

async function started(child) {
  await until(() => child.out.includes("ready") || child.exitCode !== null);
  assert.equal(child.exitCode, null, child.err);
  return child;
}

test("a scrub and a reindex succeed beside a process that keeps searching, and has paused a follow", async (t) => {
  const box = storeWithSecret(t);
  const server = await started(
    box.program(`
      const store = await openStore({ onWarning: ({ message }) => console.error(message) });
      const paused = store.follow("chat");
      await paused.next();
      let isStopping = false;
      process.stdin.on("end", () => { isStopping = true; }).resume();
      console.log("ready");
      while (!isStopping) {
        const { sessions } = await store.search("heron");
        if (sessions.length !== 1) throw new Error("A search lost the session.");
        await new Promise((resume) => setTimeout(resume, 20));
      }
      await store.close();`),
  );
  box.ok(SCRUB);
  box.ok(["--reindex"]);
  server.stdin.end();
  const [status] = await server.ended;
  assert.deepEqual([status, server.err], [0, ""]);
  assert.deepEqual(filesHolding(box.home, SECRET), []);
});

test("a scrub waits for a program that has the transcript open for a moment", async (t) => {
  const box = storeWithSecret(t);
  const [transcript] = filesHolding(join(box.home, "sessions"), SECRET).filter((path) =>
    /msgpack$/.test(path),
  );
  // The scrub's first failed rename tells the holder to let go, so nothing here depends on timing.
  const preload = box.write(
    "../holder.cjs",
    `const fs = require("node:fs");
    let held = fs.openSync(${JSON.stringify(transcript)}, "r");
    const { renameSync } = fs;
    fs.renameSync = (from, to) => {
      try {
        renameSync(from, to);
      } catch (error) {
        if (held !== undefined) fs.closeSync(held);
        held = undefined;
        fs.writeSync(2, "refused\\n");
        throw error;
      }
    };`,
  );
  const { status, stderr } = box.run(SCRUB, {
    env: { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` },
  });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /refused/);
  assert.deepEqual(filesHolding(box.home, SECRET), []);
});
