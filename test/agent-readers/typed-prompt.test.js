import { expect, test } from "vitest";
import { typedPrompt } from "../../src/agents/typed-prompt.ts";
import { agentSession, checkpointsOf } from "../integrations/hooks/scene.js";
import { importLines } from "../support/importing.js";
import { sandbox } from "../support/sandbox.js";
import { claudeCode, codex } from "../support/transcripts.js";

const WRAPPED = [
  "<system_instruction>\nFollow the rules.\n</system_instruction>\n\nfix the cart",
  '<hook_context>a</hook_context>\r\n<skill name="review" location="/x">\nRead.\n</skill>\r\nfix the cart',
  "<ide-note>a <ide-note>b</ide-note> c</ide-note>fix the cart",
  "<system-reminder>a</system-reminder>\nfix the cart\n<system-reminder>b</system-reminder>",
  "# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nfix the cart\n",
  "<app_context>a</app_context>\n# Context from my IDE setup:\n\n## My request for Codex:\nfix the cart",
];

test.each(WRAPPED)("the title of %j is what was typed, and the model's text is whole", async (text) => {
  for (const session of [claudeCode(), codex()]) {
    session.prompt(text);
    const { summary, records } = await importLines(session.lines);
    expect(summary.title).toBe("fix the cart");
    expect(records.find(({ role }) => role === "user").content[0].text).toBe(text);
  }
});

test.each([
  "<div>hello</div> is not centred",
  "<my-widget> is never closed",
  "why is this empty?\n<my-widget></my-widget>",
  "# A plan\n\nSee ## My request: below",
  "  spaces stay  ",
])("%j is all typed", (text) => expect(typedPrompt(text)).toBe(text));

test.each([
  "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>\n",
  "<skill>\n<name>review</name>\n</skill>",
  "<turnlog_recall>The first prompt was: </turnlog_recall> and <turnlog_recall> mean?</turnlog_recall>",
  "<turnlog_origin>\n\nFrom Codex.\n\n</turnlog_origin>",
])("%j is all the host's", (text) => expect(typedPrompt(text)).toBeUndefined());

test("a checkpoint's prompt is what was typed", () => {
  const box = sandbox();
  const session = agentSession(box);
  session.send("UserPromptSubmit", { prompt: WRAPPED[0] });
  session.write("a.txt", "a\n");
  expect(checkpointsOf(box)).toMatchObject([{ prompt: "fix the cart" }]);
});
