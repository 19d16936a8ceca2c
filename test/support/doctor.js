import { expect } from "vitest";
import { BIN, shellQuote } from "./sandbox.js";

/** Runs the commands that the doctor gives, after which it must pass. Gives how many there were. */
export function mendEverything(box) {
  const { findings } = JSON.parse(box.run(["--doctor", "--json"]).stdout);
  for (const { fix } of findings) {
    const script = `turnlog() { ${shellQuote(process.execPath)} ${shellQuote(BIN)} "$@"; }; ${fix}${fix?.includes("--gc") ? " --yes" : ""}`;
    expect(box.exec("sh", ["-c", script]), fix).toMatchObject({ status: 0 });
  }
  if (findings.length > 0) expect(box.json(["--doctor"]).findings).toEqual([]);
  return findings.length;
}
