import { TurnlogError } from "../../model/errors.js";
import { isObject, tryParse } from "../../model/json.js";
import { text } from "../../model/options.js";
import { statusLine } from "../../operations/statusline.js";
import { defineCommand } from "../command.js";
import { readPayload } from "../payload.js";
import { safeLine } from "../safe-text.js";

export const statusline = defineCommand({
  about: "what Claude Code's status line calls: show cost, context and limits, and keep the limits",
  flags: { home: text().flag("--home DIR", "the store, in place of TURNLOG_HOME") },
  isUnattended: () => true,
  async run({ out, env, flags }) {
    const input = tryParse(readPayload());
    if (!isObject(input)) {
      const advice = "To set it up: turnlog --install-hooks claude-code --with-statusline";
      throw new TurnlogError("bad_usage", `--statusline needs Claude Code's JSON on stdin. ${advice}`);
    }
    const line = statusLine(input, {
      env,
      home: flags.home,
      onWarning: ({ message }) => out.note(`turnlog: warning: ${message}`),
    });
    out.result(line, safeLine(line.text));
  },
});
