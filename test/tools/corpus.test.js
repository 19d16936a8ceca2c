import { expect, test } from "vitest";
import { CORPUS, corpusFiles } from "../support/corpus.js";
import { collect, sandbox } from "../support/sandbox.js";
import { calling, configure, joined } from "./calling.js";

const long = corpusFiles().filter(({ tool_results: results }) => results >= 100);
const textOf = (parts) => parts.flatMap(({ type, text }) => (type === "text" ? [text] : [])).join("\n");

/** From an import with no offloading and no window, so by none of the code that the tools recover with. */
async function asWritten(path) {
  const store = await sandbox({ TURNLOG_LID: "0" }).open();
  const [{ id }] = (await store.import(path, { index: false })).sessions;
  const onLine = new Set(
    (await store.project(id, { to: "anthropic", whole: true })).explanation.kept.messages,
  );
  const messages = (await collect(store.events(id))).filter(({ type }) => type === "message");
  const latest = new Map(messages.map((message) => [message.amends?.seq ?? message.seq, message]));
  return [...latest].filter(([seq]) => onLine.has(seq)).map(([, message]) => message);
}

test.skipIf(!CORPUS)("the corpus has long sessions", () => expect(long.length).toBeGreaterThanOrEqual(5));

test.each(long)(
  "every prompt and result that a projection leaves out of $name is recovered whole",
  async ({ path }) => {
    const box = sandbox();
    configure(box, { continuity: true });
    const store = await box.open();
    const [{ id }] = (await store.import(path, { index: false })).sessions;
    const session = await store.session(id, { workdir: box.cwd });
    const { pages } = calling(session.tools().call);
    const { request, explanation } = await session.project({ to: "anthropic" });
    const fetched = async (artifact) =>
      (await pages("read_artifact", { id: artifact, limit: 5000 })).map(({ text }) => text).join("");

    const [prompts, results] = [[], []];
    const windows = (await pages("history", { action: "list_windows" })).flatMap((page) => page.windows);
    for (const { window_id } of windows.reverse()) {
      const items = (await pages("history", { action: "list_items", window_id, limit: 50 })).flatMap(
        (page) => page.items,
      );
      for (const listed of items.filter(({ role }) => role !== "assistant")) {
        const whole = listed.truncated
          ? await pages("history", { action: "read_item", item_id: listed.item_id })
          : [listed];
        const texts = joined(whole);
        const heads = whole.flatMap(({ contents }) => contents).filter(({ offset }) => !offset);
        for (const [index, { kind, artifact_id }] of heads.entries()) {
          // Bytes that were inline in an output are left out of history, and read_artifact has them.
          if (kind === "tool")
            results.push(texts[index].includes("[left out]") ? await fetched(artifact_id) : texts[index]);
          else prompts.push(texts[index]);
        }
      }
    }

    const messages = await asWritten(path);
    const written = messages
      .flatMap(({ content }) => content.filter(({ type }) => type === "tool_result"))
      .map(({ content }) => textOf(content));
    const typed = messages.filter(({ role, voice }) => role === "user" && voice !== "injected");
    expect(results).toEqual(written);
    expect(prompts).toEqual(typed.map((message) => message.typed ?? textOf(message.content)).filter(Boolean));

    const sent = JSON.stringify(request);
    const leftOut = written.filter((text) => !sent.includes(JSON.stringify(text).slice(1, -1)));
    expect(leftOut.length).toBeGreaterThan(written.length / 3);
    for (const stub of explanation.stubbed.filter(({ what }) => what === "result"))
      expect(written).toContain(await fetched(stub.id));
  },
  240_000,
);
