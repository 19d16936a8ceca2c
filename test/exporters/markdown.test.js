import { readFileSync } from "node:fs";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { markdown } from "../../src/operations/export/markdown.ts";
import { sandbox } from "../support/sandbox.js";
import { hostile } from "./hostile.js";
import { everywhere, ID, message, storeWith, text } from "./records.js";

/** As trusting as a renderer can be. */
const renderer = Object.assign(new MarkdownIt({ html: true }), { validateLink: () => true });

function expectInert(source) {
  const rendered = renderer.render(source).replace(/^<!-- turnlog export of session [\w-]+ -->/, "");
  const allowed = /^<\/?(?:h\d|p|[uo]l|li|blockquote|pre|code|details|summary|strong|em|s|a|br|hr|t[a-z]+)$/;
  expect(rendered.match(/<[^\s>]*/g).filter((tag) => !allowed.test(tag))).toEqual([]);
  expect(rendered).not.toMatch(/<a href="(?:javascript|data):/i);
  expect(source).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]/u);
}

const outline = (source) =>
  renderer
    .parse(source, {})
    .flatMap((token) => (token.type === "heading_open" && token.level === 0 ? token.tag : []));

const ofMessages = (...messages) => {
  const records = messages.map((each, index) => ({ seq: index + 1, time: "2026-03-01T10:00:00Z", ...each }));
  return [...markdown({ sessions: [{ id: ID, records: () => records }] })].join("");
};

test.each(hostile("http://127.0.0.1/x"))("keeps %j as text in every field", async (value) => {
  const store = await storeWith(sandbox(), ...everywhere(value));
  const source = readFileSync((await store.export(ID, { out: "out", to: "markdown" })).path, "utf8");
  expectInert(source);
  expect(outline(source)).toEqual(["h1", "h2", "h2"]);
});

test("lets no mixture of markup escape its message", () => {
  const pieces = [
    "`",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\r",
    "\t",
    "    ",
    "> ",
    "- ",
    "# ",
    "|",
    "\n|-|\n",
    "\\",
    "[",
    "]",
    "!",
  ];
  const baits = ["<img src=x>", "<!--", "](javascript:1)", "](x)", "[a]: javascript:x", "[a]", "&lt;", "a"];
  const mixture = fc
    .array(fc.constantFrom(...pieces, ...baits), { minLength: 1, maxLength: 12 })
    .map((all) => all.join(""));
  const property = fc.property(mixture, mixture, (one, other) => {
    const call = { type: "tool_call", id: "a", name: one, input: { command: other } };
    const reply = message("assistant", [text(one), text(other), call]);
    const source = ofMessages(message("user", [text(one)]), reply, message("user", [text(other)]));
    expectInert(source);
    expect(outline(source)).toEqual(["h1", "h2", "h2"]);
  });
  fc.assert(property, { numRuns: 500 });
});

test("renders a model's Markdown, and shows a person's text to the letter", () => {
  const reply = "It is **done**: see [the docs](https://example.com).\n\n```html\n<b>x</b>\n```";
  const rendered = renderer.render(
    ofMessages(message("user", [text("Fix __init__ in C:\\*")]), message("assistant", [text(reply)])),
  );
  expect(rendered).toContain("<h1>Fix __init__ in C:\\*</h1>");
  expect(rendered).toContain("<code>Fix __init__ in C:\\*\n</code>");
  expect(rendered).toContain('<strong>done</strong>: see <a href="https://example.com">');
  expect(rendered).toContain('<code class="language-html">&lt;b&gt;');
});

test("puts each result with its call, and each message in its last version", () => {
  const call = (id) => ({ type: "tool_call", id, name: "sh", input: { command: `run ${id}` } });
  const result = (callId) =>
    message("tool", [{ type: "tool_result", callId, content: [text(`out ${callId}`)] }]);
  const source = ofMessages(
    message("assistant", [text("draft")]),
    message("assistant", [call("a"), call("b"), call("c")]),
    result("b"),
    result("a"),
    message("assistant", [text("final")], { amends: { seq: 1, toolCalls: 0, toolResults: 0 } }),
  );
  expect(source.match(/^(?:run|out) \w|draft|final|no result/gm)).toEqual([
    "final",
    "run a",
    "out a",
    "run b",
    "out b",
    "no result",
    "run c",
  ]);
});

test("shows a shell's script alone, any other command whole, and an error that ended a turn", () => {
  const call = (...command) => ({ type: "tool_call", id: command[0], name: "shell", input: { command } });
  const source = ofMessages(
    message("assistant", [call("/bin/bash", "-lc", "make"), call("wc", "-c", "a.txt")]),
    {
      type: "foreign",
      kind: "error",
      text: "The quota is used up",
    },
  );
  for (const shown of ["bash\nmake\n", "bash\nwc -c a.txt\n", "The quota is used up"])
    expect(source).toContain(shown);
});

test("marks what a rewind left behind, but not what a later one came back to", () => {
  const prompt = (words) => message("user", [text(words)]);
  const source = ofMessages(
    prompt("one"),
    prompt("two"),
    { type: "rewind", to: 1 },
    prompt("three"),
    { type: "rewind", to: 2 },
    prompt("four"),
  );
  expect(source.match(/(?<=later rewound\n\n> )\w+/g)).toEqual(["three"]);
});

test("writes over its own earlier file, and no other", () => {
  const box = sandbox();
  box.append("README", [{ role: "user", content: "hello" }]);
  const command = ["--export-session", "README", "--to", "markdown", "--out"];
  box.write("README.md", "mine");
  expect(box.run([...command, "."])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("README.md"),
  });
  expect(box.read("README.md")).toBe("mine");

  box.ok([...command, "out"]);
  expect(box.run([...command, "out", "--raw"]).status).toBe(3);
  expect(box.read("out/README.md")).toContain("Redacted copy");
});
