import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { logged } from "../integrations/hooks/scene.js";
import { REAL_AGENTS } from "./agents.js";
import { scene } from "./scene.js";

const WITH_RECALL = [
  "claude-code",
  "codex",
  "gemini",
  "pi",
  "opencode 1",
  "opencode 2",
  "kilo",
  "qwen",
  "copilot-cli",
];
const CHECK = `test -e seeded.db && echo "all is well" && exit 0
echo "Error: the ledger table is missing from /var/run/$$/app.db after $$ ms"
exit 1
`;
const check = { shell: "sh check.sh" };
const count = (text, part) => text.split(part).length - 1;

/** Returns a request's history, without the cache markers that agents move from turn to turn. */
function historyOf(request) {
  const body = JSON.parse(request, (key, value) => (key === "cache_control" ? undefined : value));
  return body.messages ?? body.input ?? body.contents;
}

test.each(WITH_RECALL)("%s: the model gets the fix for a repeated failure, once", (name) => {
  const { box, turn } = scene(name);
  // With the usual deadline, a slow machine could stop indexing early.
  box.env.TURNLOG_RECALL_MS = "60000";
  box.write("check.sh", CHECK);
  box.write("seed.sh", "touch seeded.db\n");
  box.ok(["--install-hooks", REAL_AGENTS[name].id ?? name, "--recall"]);
  const first = turn("Make the check pass", [check, { shell: "sh seed.sh --with-ledger" }, check]);
  expect(first.requests.filter((body) => body.includes("Recalled by turnlog"))).toEqual([]);
  // Some agents write the end of a transcript after their last hook.
  box.ok(["--sync"]);
  box.ok(["--add-experience", "Deploys wait for the heron queue"]);
  rmSync(box.path("seeded.db"));

  const { requests } = turn("Run it", [check, check]);
  expect(requests.map((body) => count(body, "ran: sh seed.sh --with-ledger"))).toEqual([0, 1, 1]);
  expect(requests.map((body) => count(body, "heron queue"))).toEqual([1, 1, 1]);
  // The prompt cache holds only if the message with the fix stays where it is, and as it is.
  const places = requests.slice(1).map((body) => {
    const history = historyOf(body).map((message) => JSON.stringify(message));
    const index = history.findIndex((message) => message.includes("--with-ledger"));
    return [index, /Recalled by turnlog.*--with-ledger/.exec(history[index])[0]];
  });
  expect(places[1]).toEqual(places[0]);

  box.ok(["--sync"]);
  expect(box.json(["--search-sessions", "heron"]).total).toBe(0);
  expect(box.json(["--search-sessions", "--literal", "with-ledger"]).total).toBe(1);
  expect(logged(box)).toEqual([]);
});
