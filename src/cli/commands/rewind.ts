import type { Rewound } from "../../api/rewind.js";
import { plural } from "../../model/text.js";
import { type Run, sessionOperand } from "../invocation.js";
import { refusedReversal } from "../show-changes.js";
import { explainReversal, printReversal } from "../show-reversal.js";

export const run: Run = async (invocation) => {
  const { options, out } = invocation;
  const { turns = 1, stat, force, "dry-run": dryRun, "keep-unconfirmed": keepUnconfirmed } = options;
  const [store, session] = [await invocation.store(), await sessionOperand(invocation)];
  const rewound = await store
    .rewind(session, { turns, dryRun, stat, force, keepUnconfirmed })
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
};
