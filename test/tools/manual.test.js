import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TARGETS, violations } from "../projection/checkers.js";
import { LIBRARY, ROOT, sandbox } from "../support/sandbox.js";
import { equipped } from "./calling.js";

const page = readFileSync(join(ROOT, "docs/building/tools.md"), "utf8");
const blocks = (language) =>
  Array.from(page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms")), ([, code]) => code);

test("the examples in docs/building/tools.md run", () => {
  const box = sandbox();
  const [switchedOn, narrowed] = blocks("json");
  box.write("turnlog.json", switchedOn);
  const program = box.write("example.mjs", blocks("js")[0].replace('"turnlog"', JSON.stringify(LIBRARY)));
  expect(box.exec(process.execPath, [program])).toMatchObject({
    status: 0,
    stderr: "",
    stdout: "Staging is on port 48211.\n",
  });

  box.write("turnlog.json", narrowed);
  const commands = blocks("sh")
    .join("")
    .match(/^turnlog .*/gm);
  expect(commands.map((command) => box.ok(command.split(" ").slice(1)))).toEqual([
    expect.stringContaining("handoff/ci.md"),
    "Restart staging.\n",
    expect.stringMatching(/^notes +partly denied/m),
    expect.stringMatching(/^notes write_file +denied/m),
  ]);
});

test.each(TARGETS.filter((to) => to !== "ai-sdk"))(
  "the definitions for %s make a valid request",
  async (to) => {
    const { session } = await equipped();
    const tools = session.tools().definitions(to);
    await session.configure({ tools });
    await session.append({ role: "user", content: "go" });
    const { request } = await session.project({ to });
    expect(request.tools ?? request.config.tools).toEqual(tools);
    expect(JSON.stringify(tools).match(/"name":"\w+"/g)).toHaveLength(4);
    expect(violations(to, request)).toEqual([]);
  },
);
