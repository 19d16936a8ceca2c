/** Earlier sessions of Claude Code, imported into a sandbox. */
import { join } from "node:path";
import { jsonl } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";

export const ERROR = "Error: the ledger table is missing from /srv/a/app.db (pid 4121, 2026-03-01T10:00:02Z)";
export const SAME_ERROR =
  "Error: the ledger table is missing from /home/b/x.db (pid 77, 2026-05-09T08:11:40Z)";

export function session(box, { number = 1, cwd = box.cwd } = {}) {
  const transcript = claudeCode({ id: uuid(number), cwd, start: `2026-03-${10 + number}T10:00:00Z` });
  transcript.prompt("Get it working");
  const self = {
    ...transcript,
    run(command, output = "") {
      transcript.tool("Bash", { command }, output);
      return self;
    },
    fail(command = "npm test", output = ERROR) {
      transcript.tool("Bash", { command }, `Exit code 1\n${output}`).message.content[0].is_error = true;
      return self;
    },
    edit(path, old_string, new_string) {
      transcript.tool(
        "Edit",
        { file_path: path.startsWith("/") ? path : join(cwd, path), old_string, new_string },
        "Updated.",
      );
      return self;
    },
    fixWith: (command) => self.fail().run(command).run("npm test", "12 passing"),
    /** Imports the session as it now is, and returns its id. */
    async saveTo(store) {
      await store.import(box.write(join(box.root, `${uuid(number)}.jsonl`), jsonl(transcript.lines)));
      return (await store.inspect(uuid(number))).id;
    },
  };
  return self;
}

export const recalled = async (store, text = SAME_ERROR, options = {}) =>
  (await store.recall(text, options)).items.map((item) => item.text).join("\n");
