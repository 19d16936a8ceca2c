import { describeUnknown } from "../../agents/unknown.js";
import { checkHooks } from "../../integrations/hooks/install/check.js";
import { byteSize } from "../../model/figures.js";
import { plural } from "../../model/text.js";
import { defineCommand } from "../command.js";
import { printTable, TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

const ADVICE: Record<string, string> = {
  unreachable: "turnlog --gc frees it",
  checkpoints: "turnlog --gc --older-than DAYS frees the old ones",
};

export const doctor = defineCommand({
  about: "verify the whole store, and show where the disk went",
  async run({ out, store, env }) {
    const diagnosis = await (await store()).doctor();
    diagnosis.findings.push(...(await checkHooks({ env })));
    const { findings, sessions, disk, largest } = diagnosis;
    if (out.json) out.value(diagnosis);
    else {
      const sessionRows = largest.map(({ id, label, bytes }) => ({
        what: `  ${label ?? id}`,
        bytes,
        note: id,
      }));
      const rows = Object.entries(disk).flatMap(([what, bytes]) => [
        { what, bytes, note: (bytes > 0 && ADVICE[what]) || "" },
        ...(what === "transcripts" ? sessionRows : []),
      ]);
      await printTable<(typeof rows)[0]>(
        out,
        [
          { title: "ON DISK", value: ({ what }) => what, max: TITLE_WIDTH },
          { title: "SIZE", value: ({ bytes }) => byteSize(bytes), right: true },
          { title: "", value: ({ note }) => note, style: () => "dim" },
        ],
        rows,
      );
      for (const unknown of diagnosis.unknown)
        out.line(`\n${out.paint("yellow", safeLine(describeUnknown(unknown)))}`);
      for (const { message, fix } of findings) {
        const advice = fix ?? "turnlog cannot repair this by itself.";
        out.line(`\n${out.paint("red", safeLine(message))}\n  ${safeLine(advice)}`);
      }
      const verdict = findings.length === 0 ? "all is well" : plural(findings.length, "finding");
      out.line(`\nVerified ${plural(sessions, "session")}: ${verdict}.`);
    }
    return findings.length > 0 ? 1 : 0;
  },
});
