import { WRITE_OPTIONS } from "../../files/options.js";
import { MAX_CHECKPOINT_FILE_BYTES } from "../../model/limits.js";
import { defineCommand, IGNORE_BAD_SETTINGS, reportChange } from "../command.js";

export const writeFile = defineCommand({
  operand: "PATH",
  about: "write stdin to PATH under a checkpoint",
  options: WRITE_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  async run(invocation) {
    const { operand: path, out, store, stdin } = invocation;
    const workspace = (await store()).workspace();
    if (stdin().isTTY) out.note(`Reading the content of ${path}. End with Ctrl-D.`);
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of stdin()) {
      chunks.push(chunk);
      bytes += chunk.length;
      // Stop reading once over the limit: `writeFile` will reject the content anyway.
      if (bytes > MAX_CHECKPOINT_FILE_BYTES) break;
    }
    const { checkpoint } = await workspace.writeFile(path, Buffer.concat(chunks), invocation.options);
    const result = { path, bytes, checkpoint };
    if (!checkpoint) return out.result(result, `${path} has that content already.`);
    const what = `${path} under checkpoint ${checkpoint}`;
    reportChange(invocation, result, `Wrote ${what}.`, `Would write ${what}.`);
  },
});
