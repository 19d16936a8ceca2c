import { TurnlogError } from "../../model/errors.js";
import { isObject, tryParse } from "../../model/json.js";
import { statusLine } from "../../operations/statusline.js";
import { defineCommand } from "../command.js";
import { readPayload } from "../payload.js";
import { safeLine } from "../safe-text.js";

export const statusline = defineCommand({
  about: "what Claude Code's status line calls: show cost, context and limits, and keep the limits",
  isUnattended: () => true,
  async run({ out, env }) {
    const input = tryParse(readPayload());
    if (!isObject(input)) {
      const advice = "To set it up: turnlog --install-hooks claude-code --with-statusline";
      throw new TurnlogError("bad_usage", `--statusline needs Claude Code's JSON on stdin. ${advice}`);
    }
    const line = statusLine(input, {
      env,
      onWarning: ({ message }) => out.note(`turnlog: warning: ${message}`),
    });
    out.result(line, safeLine(line.text));
  },
});
