// How often --commits names the right session on the public history of entireio/cli, from transcripts alone.
// BENCH_ENTIRE names a git directory of that repository. docs/benchmarks.md has the method.
import { entireHistory, MAIN } from "../entire.mjs";

export default function attribution(bench) {
  const history = entireHistory(bench, "attribution");
  if (!history) return;
  const { clone, env, commits } = history;
  const labels = Object.fromEntries(commits.map(({ sha, sessions }) => [sha, sessions]));

  const ask = (range) =>
    JSON.parse(bench.turnlog(["--commits", range, "--json"], { cwd: clone, env }).stdout).commits;
  const root = bench.exec("git", ["rev-list", "--max-parents=0", MAIN], { cwd: clone }).stdout.split("\n")[0];
  const answers = [...ask(root), ...ask(`${root}..${MAIN}`)].filter(
    ({ sha, sessions }) => labels[sha] && sessions.length > 0,
  );
  const right = answers.filter(({ sha, sessions }) => labels[sha].includes(sessions[0].sourceId)).length;
  for (const [work, total, wanted] of [
    ["labelled", Object.keys(labels).length, 0.75],
    ["answered", answers.length, 0.92],
  ])
    bench.report({
      work: `entireio/cli: ${work} commits whose first session is right`,
      ours: `${right} of ${total}, ${((100 * right) / total).toFixed(1)}%`,
      peer: "wanted",
      theirs: `${100 * wanted}%`,
      ratio: wanted / (right / total),
      limit: 1,
    });
}
