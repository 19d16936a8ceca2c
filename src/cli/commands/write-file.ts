import { MAX_CHECKPOINT_FILE_BYTES } from "../../model/limits.js";
import { type Run, sessionOption } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { operand: path, out, store, stdin } = invocation;
  const workspace = (await store()).workspace();
  if (stdin().isTTY) out.note(`Reading the content of ${path}. End with Ctrl-D.`);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stdin()) {
    chunks.push(chunk);
    bytes += chunk.length;
    // One byte over is enough to be refused.
    if (bytes > MAX_CHECKPOINT_FILE_BYTES) break;
  }
  const { checkpoint } = await workspace.writeFile(path, Buffer.concat(chunks), {
    session: await sessionOption(invocation),
  });
  out.result(
    { path, bytes, checkpoint },
    checkpoint ? `Wrote ${path} under checkpoint ${checkpoint}.` : `${path} has that content already.`,
  );
};
