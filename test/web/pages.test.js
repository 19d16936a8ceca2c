// What pages say, as far as that needs no browser.
import { expect, test } from "vitest";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { serving } from "./serving.js";

test("an outline names each prompt by its words or, if it has none, by what it holds", async () => {
  const box = sandbox();
  const session = claudeCode();
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };
  const text = (text) => ({ type: "text", text });
  const hosts = text("<ide_opened_file>a.ts</ide_opened_file>");
  for (const content of [[hosts, text("Typed")], [hosts, image], [image], [text(" "), image]]) {
    session.prompt(content);
    session.say("Done");
  }
  box.ok(["--import-session", box.write("in.jsonl", jsonl(session.lines))]);
  const { ask } = await serving(box);
  const outline = (await ask(`/sessions/${uuid(1)}`)).text;
  expect(outline.match(/(?<=#turn-\d+"><span>).*?(?=<\/span><\/a>)/g)).toEqual([
    "Typed",
    expect.stringContaining("a.ts"),
    "(image)",
    "(image)",
  ]);
});

test("a day that does not exist is refused, and not taken for one in the next month", async () => {
  const { ask } = await serving(sandbox());
  const statuses = [];
  for (const day of ["2026-02-28", "2026-02-30", "2026-13-01", "today"])
    statuses.push((await ask(`/?from=${day}`)).status);
  expect(statuses).toEqual([200, 400, 400, 400]);
});

test("a turn's address opens the session at that turn", async () => {
  const box = sandbox();
  box.append(
    "long",
    Array.from({ length: 90 }, (_, n) => ({ role: "user", content: `Prompt ${n + 1}.` })),
  );
  const { ask } = await serving(box);
  expect((await ask("/sessions/long?turn=70")).text).toMatch(/id="turn-70"(?:(?!Prompt \d).)*Prompt 70\./s);
});

test("a fork links to the place that it left, or only names a session that is gone", async () => {
  const box = sandbox();
  box.append("first", [{ role: "user", content: "Begin" }]);
  const store = await box.open();
  const { id } = await store.inspect("first");
  await store.fork("first", "second");
  const { ask } = await serving(box);
  const forkOf = async () => /Fork of<\/dt><dd>(.*?)<\/dd>/.exec((await ask("/sessions/second")).text)[1];
  expect(await forkOf()).toMatch(new RegExp(`^<a href="/sessions/${id}\\?at=\\d+#hit">first</a>$`));
  await store.delete("first");
  expect(await forkOf()).toBe(`${id} (not in this store)`);
});
