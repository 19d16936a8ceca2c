/** Qwen Code and Copilot CLI, for real. Each run is slow, so a test checks several things. */
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { sample } from "../import/homes.js";
import { logged, projectFiles } from "../integrations/hooks/scene.js";
import { REAL_AGENTS } from "./agents.js";
import { scene } from "./scene.js";

const SUBAGENT = {
  qwen: { tool: "agent", input: { subagent_type: "general-purpose", run_in_background: false } },
  "copilot-cli": { tool: "task", input: { agent_type: "general-purpose", name: "helper" } },
};

describe.each(["qwen", "copilot-cli"])("%s", (name) => {
  test("a subagent's work is part of its turn, every request is counted, and it is undone from outside and from inside", () => {
    const { box, turn, checkpoints } = scene(name);
    const before = projectFiles(box);
    box.ok(["--install-hooks", name]);
    const { tool, input } = SUBAGENT[name];
    const { requests } = turn("Tidy the project", [
      { write: "new.txt", content: "written by the agent\n" },
      { shell: "rm run.sh; false" },
      { tool, input: { ...input, description: "Move a file", prompt: "Rename the old file" } },
      { shell: "mv 'old name.txt' new-name.txt", workdir: "lib" },
      { say: "Moved." },
    ]);
    expect(checkpoints().map(({ files }) => files.map(({ change, path }) => `${change} ${path}`))).toEqual([
      ["created new.txt"],
      ["deleted run.sh"],
      ["created lib/new-name.txt", "deleted lib/old name.txt"],
    ]);
    expect(
      checkpoints().filter(({ unconfirmed, prompt }) => unconfirmed || prompt !== "Tidy the project"),
    ).toEqual([]);
    expect(box.json(["--list-sessions"]).sessions).toMatchObject([
      { id: checkpoints()[0].sessionId, source: name },
    ]);
    expect(box.json(["--sync"])).toMatchObject({ unknown: [], failed: [] });
    const [session] = box.json(["--list-sessions"]).sessions;
    expect(session).toMatchObject({ title: "Tidy the project", usage: { output: 5 * requests.length } });

    const tidied = projectFiles(box);
    turn("One more", [{ write: "second.txt", content: "second\n" }], "--resume", session.sourceId);
    box.ok(["--undo", "--turn"]);
    expect(projectFiles(box)).toEqual(tidied);
    const undone = turn(REAL_AGENTS[name].undo, [], "--resume", session.sourceId);
    expect(projectFiles(box)).toEqual(before);
    expect(undone.requests[0]).toMatch(/removed +new\.txt/);
    expect(logged(box)).toEqual([]);
  });

  test("it goes on with another agent's session, and again once it has lost that", () => {
    const { box, turn } = scene(name);
    const [{ id }] = box.json(["--import-session", sample("amp")]).sessions;

    const { sourceId, sessionId, path } = box.json(["--resume", id, "--in", name, "--workdir", box.cwd]);
    const moved = turn("And the low tide?", [{ shell: "echo 12:55" }], "--resume", sourceId);
    expect(moved.requests[0]).toMatch(/high tide to 6:40.*edit_file.*"role":"tool".*almanac.*low tide/s);

    box.ok(["--sync"]);
    rmSync(name === "qwen" ? path : dirname(path), { recursive: true });
    expect(box.json(["--resume", sessionId]).action).toBe("restored");
    const restored = turn("Thank you", [], "--resume", sourceId);
    expect(restored.requests[0]).toMatch(/almanac.*low tide.*12:55.*Thank you/s);
  });
});
