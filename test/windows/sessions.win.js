import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sandbox } from "./sandbox.js";

test("a session is stored in %LOCALAPPDATA%, and found again", (t) => {
  const box = sandbox(t);
  box.append("mywork", [{ role: "user", content: "Why is the queue stuck?" }]);
  assert.ok(existsSync(join(box.home, "sessions")));
  assert.match(box.ok(["--search-sessions", "queue stuck"]), /^mywork/);
});
