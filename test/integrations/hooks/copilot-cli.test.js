import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { agentSession, logged } from "./scene.js";

test("a turn that ends before its transcript is on disk is a failure only for an agent that writes at once", () => {
  const box = sandbox();
  const transcript_path = box.path("events.jsonl");
  agentSession(box, "copilot-cli").stop();
  agentSession(box, "copilot-cli").stop({ transcript_path });
  expect(logged(box)).toEqual([]);
  agentSession(box, "claude-code").stop({ transcript_path });
  expect(logged(box)).toMatchObject([{ agent: "claude-code", code: "not_found" }]);
});
