import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { collect, jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

async function importPreviewOf(named, prepare) {
  const box = sandbox();
  const store = await box.open();
  const session = claudeCode();
  const preview = `<persisted-output>\nOutput too large (40KB). Full output saved to: ${named(box)}\n\nPreview (first 2KB):\nok\n</persisted-output>`;
  session.tool("Bash", { command: "make" }, preview);
  prepare(box, `${"ok\n".repeat(9000)}zebra failed\n`);
  const [{ id }] = (await store.import(box.write(`${uuid(1)}.jsonl`, jsonl(session.lines)))).sessions;
  return {
    found: (await store.search("zebra")).total,
    records: await collect(store.events(id)),
    preview,
    warnings: box.warnings,
  };
}

test("output that Claude Code spilled to a file is kept whole, with its preview", async () => {
  const { found, records, preview } = await importPreviewOf(
    () => `C:\\elsewhere\\${uuid(1)}\\tool-results\\b1.txt`,
    (box, output) => box.write(`${uuid(1)}/tool-results/b1.txt`, output),
  );
  expect(found).toBe(1);
  expect(records.find(({ role }) => role === "tool").native.$previews).toEqual({ 0: preview });
});

test.each(["tool-results/b1.txt", "tool-results"])(
  "neither a preview nor a link at %s brings in a file from elsewhere",
  async (link) => {
    const { found, warnings } = await importPreviewOf(
      (box) => box.path("private/tool-results/b1.txt"),
      (box, output) => {
        box.write("private/tool-results/b1.txt", output);
        mkdirSync(dirname(box.path(`${uuid(1)}/${link}`)), { recursive: true });
        symlinkSync(box.path(`private/${link}`), box.path(`${uuid(1)}/${link}`));
      },
    );
    expect(found).toBe(0);
    expect(warnings).toMatchObject([{ message: expect.stringMatching(/b1.txt is not in the store.*link/) }]);
  },
);

test("spilled output that is too large to keep is named", async () => {
  const name = `${uuid(1)}/tool-results/b1.txt`;
  const { warnings } = await importPreviewOf(
    (box) => box.path(name),
    (box, output) => truncateSync(box.write(name, output), 65 * 2 ** 20),
  );
  expect(warnings).toMatchObject([{ message: expect.stringMatching(/b1.txt is not in the store.*64 MiB/) }]);
});
