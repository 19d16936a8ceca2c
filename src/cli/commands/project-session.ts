import type { Explanation } from "../../context/project.js";
import { REQUEST_OPTIONS } from "../../context/request.js";
import { grouped } from "../../model/figures.js";
import { boolean } from "../../model/options.js";
import { gist, plural } from "../../model/text.js";
import { defineCommand } from "../command.js";
import { safeJson, safeLine } from "../safe-text.js";

function explanationLines({
  tokens,
  kept,
  stubbed,
  dropped,
  repaired,
  pins,
  lastBreak,
}: Explanation): string[] {
  const span = kept.messages.length > 0 ? `, #${kept.messages[0]} to #${kept.messages.at(-1)}` : "";
  const gone = `${plural(dropped.messages, "message")} in ${plural(dropped.turns, "turn")}, before #${dropped.before}`;
  const broke =
    lastBreak &&
    `${lastBreak.recorded ? "at" : "planned in memory after"} #${lastBreak.seq} (${lastBreak.cause})`;
  return [
    `tokens     about ${grouped(tokens)}`,
    `kept       ${plural(kept.messages.length, "message")} in ${plural(kept.turns, "turn")}${span}`,
    `dropped    ${dropped.before === null ? "no message" : gone}; the reasoning of ${plural(dropped.reasoning, "message")}`,
    `stubbed    ${stubbed.length}`,
    ...stubbed.map(({ seq, what, id }) => `  #${seq} ${what} ${id}`),
    `repaired   ${repaired.length}`,
    ...repaired.map(({ seq, detail }) => `  #${seq} ${detail}`),
    `pins       ${pins.length}`,
    ...pins.map(({ id, text }) => `  ${id}: ${gist(text, 70)}`),
    `cache      ${broke ? `prefix last broken ${broke}` : "prefix never broken"}`,
  ];
}

export const projectSession = defineCommand({
  operand: "S",
  about: "print the history as a provider's request body",
  options: REQUEST_OPTIONS,
  flags: {
    explain: boolean().flag(
      "--explain",
      "say what was kept, stubbed, dropped and repaired, in place of the request",
    ),
  },
  async run(invocation) {
    const { operand, options, flags, out, store } = invocation;
    const { budget } = options;
    const { request, explanation } = await (await store()).project(operand, options);
    if (budget !== undefined && explanation.tokens > budget) {
      const why = "The open request, pins, system prompt and tools are never cut.";
      out.note(
        `The request is about ${grouped(explanation.tokens)} tokens, which is over the budget. ${why}`,
      );
    }
    // Gemini's HTTP body has no `config`, unlike its SDK's request: its fields go beside `contents`.
    const body = "contents" in request ? { ...request.config, contents: request.contents } : request;
    if (!flags.explain) return out.writeExact(`${safeJson(body)}\n`);
    if (out.json) return out.value(explanation);
    out.line(explanationLines(out.masked(explanation)).map(safeLine).join("\n"));
  },
});
