/** The model that each agent uses until its user chooses one must have a price. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { jsonl } from "../support/sandbox.js";
import { claudeCode } from "../support/transcripts.js";
import { REAL_AGENTS } from "./agents.js";
import { installed, PLATFORM } from "./drivers/programs.js";
import { UNCONFIGURED } from "./drivers/unconfigured.js";
import { scene } from "./scene.js";

const FIRST_MODEL = fileURLToPath(new URL("first-model.js", import.meta.url));

/** These agents are told their default by their makers' servers, so their packages are read instead. */
const IN_PACKAGE = {
  /** The first model that its help lists. */
  "copilot-cli"(isolated) {
    const help = isolated([installed(`@github/copilot-${PLATFORM}/copilot`), "help", "config"]);
    return [/`model`:.*\n\s*- "(.+)"/.exec(help)[1]];
  },
  /** The names that stand for the current model of Kimi's own plan, in the catalog that it ships. */
  "kimi-code"() {
    const code = readFileSync(installed("@moonshot-ai/kimi-code/dist/main.mjs"), "utf8");
    const catalog = JSON.parse(JSON.parse(/return ("\{.*api\.kimi\.com\/coding.*\}");/.exec(code)[1]));
    const plan = Object.values(catalog).find(({ api }) => api?.includes("api.kimi.com/coding"));
    return Object.keys(plan.models).filter((id) => id.startsWith("kimi-for-coding"));
  },
  /** The constant that follows its gateway's address. */
  kilo() {
    const program = readFileSync(installed(`@kilocode/cli-${PLATFORM}/bin/kilo`));
    const start = program.indexOf('="KILO_API_URL",');
    return [/="([\w-]+\/[\w.:-]+)"/.exec(program.toString("latin1", start, start + 300))[1]];
  },
};

// Goose refuses to run until its user has chosen a model.
test.each(Object.keys(REAL_AGENTS).filter((name) => name !== "goose"))(
  "%s: its default model has a price",
  (name) => {
    const { box, isolated } = scene(name);
    const models =
      name in UNCONFIGURED
        ? [isolated([process.execPath, FIRST_MODEL, name]).trim()]
        : IN_PACKAGE[name](isolated);
    expect(models[0]).toMatch(/\w/);

    // A price depends only on the model's name, so any agent's transcript will do.
    const session = claudeCode({ start: "2027-01-01T10:00:00Z" });
    session.prompt("go");
    for (const model of models)
      Object.assign(session.say("ok").message, { model, usage: { input_tokens: 1000, output_tokens: 100 } });
    box.ok(["--import-session", box.write("../session.jsonl", jsonl(session.lines))]);
    const { rows, unpricedModels } = box.json(["--usage", "--by", "model"]);
    expect([rows.length, unpricedModels]).toEqual([models.length, []]);
  },
);
