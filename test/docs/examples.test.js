// Each example in the docs is run as a program of its own, with the real SDKs and a scripted model.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "../support/sandbox.js";
import { blocksOf, PAGES_ON_DISK } from "./pages.js";

const SURROUNDINGS = new URL("surroundings.js", import.meta.url).href;
/** These SDKs are installed only for test/frameworks, which makes the same calls. */
const IN_FRAMEWORKS = /"turnlog\/(claude-agent-sdk|langgraph)"/;
const examples = PAGES_ON_DISK.flatMap((page) =>
  blocksOf(page, "js", "ts").map((code, index) => [index + 1, page, code]),
).filter(([, , code]) => !IN_FRAMEWORKS.test(code));

test.each(examples)("example %i of %s runs", (_, page, code) => {
  const box = sandbox();
  mkdirSync(box.path("node_modules"));
  symlinkSync(ROOT, box.path("node_modules/turnlog"));
  for (const name of ["ai", "zod", "@openai", "@opentelemetry"])
    symlinkSync(join(ROOT, "node_modules", name), box.path(`node_modules/${name}`));
  box.write("package.json", JSON.stringify({ scripts: { test: "echo passed" } }));
  if (page === "docs/building/tools.md") box.write("turnlog.json", blocksOf(page, "json")[0]);
  const program = box.write("example.mjs", code);
  const { status, stdout, stderr } = box.exec(process.execPath, ["--import", SURROUNDINGS, program]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  if (page === "docs/library.md") expect(stdout).toBe("mywork: Fix the build\n");
  // What an example appends, or gets from the model, must be in the store afterwards.
  if (code.includes("Fix the build")) expect(box.ok(["--session-log", "mywork"])).toContain("Fix the build");
  if (/create\(|generateText\(|\brun\(/.test(code))
    expect(box.ok(["--session-log", "mywork"])).toContain("It is fixed.");
});

test("the messages in docs/library.md are taken by --append", () => {
  const box = sandbox();
  box.ok(["--append", "s"], { input: blocksOf("docs/library.md", "json")[0] });
  expect(box.json(["--inspect-session", "s"])).toMatchObject({ messages: 3, toolCalls: 1, toolResults: 1 });
});
