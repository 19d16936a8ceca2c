// npm run bench [-- SUITE…]    docs/benchmarks.md has the method and the settings.
import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { harness } from "./harness.mjs";

const known = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(".mjs", ""));
const usual = known.filter((suite) => !["scale", "postgres"].includes(suite));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : usual;
if (!chosen.every((suite) => known.includes(suite))) {
  console.error(`The suites are: ${known.join(", ")}`);
  process.exit(2);
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "turnlog-bench-")));
const bench = harness(scratch, Number(process.env.BENCH_SESSIONS ?? 2000));
console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log("| Work | turnlog | Peer | Peer's | Ratio | Limit | Target |\n|---|--:|---|--:|--:|--:|--:|");
try {
  for (const suite of chosen) {
    await (await import(`./suites/${suite}.mjs`)).default(bench);
    for (const { work, ours, peer, theirs, ratio, limit, target } of bench.rows.splice(0)) {
      const isOver = (bound) => bound !== undefined && !(ratio <= bound);
      const shown = (bound, mark) => (isOver(bound) ? `${bound} ${mark}` : (bound ?? ""));
      if (isOver(limit)) process.exitCode = 1;
      const cells = [work, ours, peer, theirs, ratio.toFixed(ratio < 0.1 ? 3 : 2)];
      console.log(`| ${[...cells, shown(limit, "EXCEEDED"), shown(target, "missed")].join(" | ")} |`);
    }
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
