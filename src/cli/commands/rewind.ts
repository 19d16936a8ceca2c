import { refusedReversal } from "../../files/undo/refusal.js";
import { plural } from "../../model/text.js";
import { REWIND_OPTIONS, type Rewound } from "../../operations/rewind.js";
import { defineCommand, IGNORE_BAD_SETTINGS } from "../command.js";
import { explainReversal, printReversal } from "../print/reversal.js";

export const rewind = defineCommand({
  operand: "S",
  about: "take back the files and the messages of the last turns, together or not at all",
  options: REWIND_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  async run(invocation) {
    const { options, out } = invocation;
    const { turns = 1, dryRun } = options;
    const store = await invocation.store();
    const rewound = await store
      .rewind(invocation.operand, options)
      .catch((error): Rewound => ({ dropped: null, files: refusedReversal(error) }));
    const { dropped, files } = rewound;
    if (out.json) out.value(rewound);
    else {
      printReversal(out, files);
      if (dropped)
        out.line(`${dryRun ? "This would drop" : "Dropped"} ${plural(turns, "turn")} from the conversation.`);
    }

    const exit = explainReversal(out, files, {
      nothing: "No file had to be taken back.",
      canNarrow: false,
      env: invocation.env,
    });
    if (exit === 3) out.note("The conversation is as it was.");
    else if (!dropped) out.note("Only files are rewound: this session's conversation belongs to its agent.");
    return exit;
  },
});
