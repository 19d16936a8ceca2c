/** Sessions written record by record, so that a test can put anything in any field. */
import { createHash } from "node:crypto";
import { jsonl } from "../support/sandbox.js";

export const ID = "20260301-100000-0a0b0c0d";

/** A PNG of one pixel. */
export const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

export const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
export const text = (text) => ({ type: "text", text });
export const message = (role, content, fields) => ({ type: "message", role, content, ...fields });
export const usage = (key, fields) => ({
  key,
  input: 10,
  output: 5,
  cacheRead: 80,
  cacheWrite: 5,
  ...fields,
});

/** Imports records as session `ID`, and gives the store. */
export async function storeWith(box, header, records, blobs = []) {
  const all = [{ type: "header", format: 1, id: ID, source: "turnlog", ...header }, ...records];
  for (const bytes of blobs) box.write(`given/blobs/${hashOf(bytes)}`, bytes);
  const lines = all.map((record, index) => ({ seq: index + 1, time: "2026-03-01T10:00:00.000Z", ...record }));
  const store = await box.open();
  await store.import(box.write("given/session.jsonl", jsonl(lines)));
  box.warnings.length = 0;
  return store;
}

/** The arguments of `storeWith` for a session that has `value` in every field that takes text. */
export function everywhere(value) {
  const [artifact, long] = [`an artifact\n${value}\n`, `a long string\n${value}\n`];
  const extra = { note: value, [value]: "as a key" };
  const facts = {
    title: value,
    agentTitle: value,
    profile: value,
    workdir: `/${value}`.slice(0, 200),
    group: value,
  };
  const call = (id, fields) => ({ type: "tool_call", id, name: value, extra, ...fields });
  const stored = {
    blob: hashOf(artifact),
    bytes: Buffer.byteLength(artifact),
    lines: artifact.split("\n").length - 1,
  };
  const records = [
    message("system", [text(value)]),
    message("user", [text(`sent ${value}`)], { typed: value, time: "2026-03-01T10:00:01.000Z" }),
    message(
      "user",
      [
        { ...text(value), extra },
        { type: "image", mediaType: value, url: value },
        { type: "file", mediaType: "text/plain", blob: hashOf(long) },
      ],
      { blobs: [hashOf(long)] },
    ),
    message("user", [text(value)], { voice: "injected" }),
    message(
      "assistant",
      [
        { type: "reasoning", text: value, extra },
        text(value),
        text(
          `\`\`\`${value.replaceAll("\n", " ")}\n${value}\n\`\`\`\n\n| ${value} |\n|:-:|\n| \`${value}\` |`,
        ),
        text(`~~~html\n${value}\n~~~\n\n~~~diff\n+${value}`),
        call(value, {
          input: { command: value, description: value, signature: value, type: value, ...extra },
        }),
        call("edit", { input: { file_path: `${value}.html`, old_string: value, new_string: `${value}!` } }),
        call("json", { rawInput: JSON.stringify({ content: `first\n${value}` }) }),
        call("free", { rawInput: value }),
        { type: "opaque", data: { type: value, value } },
        { type: "hologram", value },
      ],
      {
        model: value,
        provider: value,
        responseId: value,
        origin: value,
        extra,
        usage: usage(value, { model: value, raw: extra }),
      },
    ),
    message(
      "tool",
      [
        { type: "tool_result", callId: value, name: value, content: [text(value)], artifact: stored, extra },
        {
          type: "tool_result",
          callId: "none",
          name: value,
          isError: true,
          content: [text(value), { type: "opaque", data: value }],
        },
      ],
      { blobs: [stored.blob], src: { hash: "0", key: value, parent: value } },
    ),
    {
      type: "compaction",
      summary: value,
      native: { long: { $blob: hashOf(long) }, value },
      blobs: [hashOf(long)],
    },
    { type: "foreign", kind: value, text: value, native: [[extra]] },
    {
      type: "from-the-future",
      text: value,
      id: value,
      status: value,
      body: stored.blob,
      blobs: [stored.blob],
    },
    { type: "cursor", path: value, offset: 1, line: 1, prefix: 1, memory: extra },
    { type: "update", ...facts, unknown: value },
  ];
  return [{ ...facts, source: value, sourceId: value, unknown: value }, records, [artifact, long]];
}
