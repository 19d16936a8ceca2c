import { expect } from "vitest";
import { BIN, shellQuote } from "./sandbox.js";

export function runFixes(box, findings) {
  for (const { fix, message } of findings) {
    const script = `turnlog() { ${shellQuote(process.execPath)} ${shellQuote(BIN)} "$@"; }; ${fix}${/--gc(?!.*--yes)/.test(fix) ? " --yes" : ""}`;
    const { status, stderr } = box.exec("sh", ["-c", script]);
    expect(status, `${message} ${fix}: ${stderr}`).toBe(0);
  }
}

/** Runs the commands that the doctor gives, after which it must pass. Gives how many there were. */
export function mendEverything(box) {
  const { findings } = JSON.parse(box.run(["--doctor", "--json"]).stdout);
  runFixes(box, findings);
  if (findings.length > 0) expect(box.json(["--doctor"]).findings).toEqual([]);
  return findings.length;
}
