import { grouped, localTime } from "../../model/figures.js";
import { boolean } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { SYNC_OPTIONS, type Synced } from "../../operations/import/sync.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printFailures } from "../print/imports.js";
import { type Column, printTable } from "../print/table.js";
import { safeLine } from "../safe-text.js";

type Agent = Synced["agents"][0];

const count = (title: string, field: "sessions" | "created" | "updated"): Column<Agent> => ({
  title,
  value: (agent) => grouped(agent[field]),
  right: true,
  style: (agent) => (field !== "sessions" && agent[field] > 0 ? "green" : undefined),
});

async function printSynced(out: Output, { agents, failed }: Synced, dryRun = false): Promise<void> {
  const found = agents.filter(({ files }) => files > 0);
  for (const { name, corrected } of agents.filter((agent) => agent.corrected > 0))
    out.note(
      `${dryRun ? "Would correct" : "Corrected"} ${plural(corrected, `${name} session`)} that an older turnlog had misread.`,
    );
  if (found.length === 0) {
    const places = agents.flatMap(({ name, places }) => places.map((place) => `\n  ${name}: ${place}`));
    out.note(
      `Found no agent's history. Looked in:${places.join("")}\nFor one kept elsewhere: turnlog --import-session PATH`,
    );
    return;
  }
  await printTable(
    out,
    [
      { title: "AGENT", value: ({ name }) => name, style: () => "bold" },
      count("SESSIONS", "sessions"),
      count("NEW", "created"),
      count("UPDATED", "updated"),
      { title: "FROM", value: ({ places }) => places[0] ?? "", style: () => "dim" },
    ],
    found,
  );
  if (dryRun) out.note("A sync would import this. Nothing was changed.");
  else if (found.some(({ created }) => created > 0))
    out.note("Next: turnlog --search-sessions WORDS, --list-sessions --all-projects, or --usage");
  else if (failed.length === 0 && agents.every(({ records, corrected }) => records + corrected === 0))
    out.note("Nothing new.");
}

function printNews(out: Output, { agents }: Synced): void {
  for (const { name, created, updated, records } of agents.filter((agent) => agent.records > 0)) {
    const sessions = [created > 0 && plural(created, "new session"), updated > 0 && `${updated} updated`];
    const news = `${name}: ${sessions.filter(Boolean).join(", ")}, ${plural(records, "record")}`;
    out.line(`${out.paint("dim", localTime(new Date().toISOString()))}  ${safeLine(news)}`);
  }
}

export const sync = defineCommand({
  about: "import what is new from every agent on this machine",
  options: SYNC_OPTIONS,
  flags: {
    watch: boolean().flag("--watch", "keep going, and import what the agents write").excludes("dryRun"),
  },
  async run({ options, flags, out, store: open }) {
    const store = await open();
    const how = { ...options, detachCheck: true };
    out.streaming = flags.watch === true;
    let first = true;
    let failures = 0;
    for await (const synced of flags.watch ? store.watch(how) : [await store.sync(how)]) {
      if (out.json) out.value({ ...synced, dryRun: how.dryRun });
      else if (first) await printSynced(out, synced, how.dryRun);
      else printNews(out, synced);
      printFailures(out, synced.failed);
      if (first && flags.watch) out.note("Watching for more. Ctrl-C stops.");
      first = false;
      failures += synced.failed.length;
    }
    return failures > 0 ? 1 : 0;
  },
});
