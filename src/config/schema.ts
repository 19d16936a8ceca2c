/** The schema of a config file. docs/turnlog.schema.json is generated from it, for editors. */
import { z } from "zod";
import { FORMATS } from "../model/records.js";

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();
const whole = (least: number) => z.int().min(least);
const flag = (about: string) => z.boolean().describe(about);

const dollars = z.number().min(0);
const rates = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
  cacheWrite1h: dollars.optional(),
});

const rule = z.strictObject({
  tool: z.string().describe("A tool's name, or *."),
  action: z.string().describe("One action of history or notes. All unless given.").optional(),
  agent: z.string().describe("An agent's name. All unless given.").optional(),
  effect: z.enum(["allow", "deny"]),
});

export const schema = section({
  $schema: z.string(),
  format: z.enum(FORMATS).describe("The format of new sessions."),
  lid: flag("False turns offloading and the window off."),
  usage: flag("False records no usage."),
  usagePersist: flag("Record the usage of ephemeral sessions."),
  prices: z
    .record(z.string(), rates)
    .describe(
      "Dollars for a million tokens, by a model's name or by its start and a *. Not for a project's file.",
    ),
  artifacts: section({
    chars: whole(0).describe("Offload tool output longer than this; 0 never."),
    byTool: z.record(z.string(), whole(0)).describe("The same, for each tool by name."),
  }),
  projection: section({
    turns: whole(1).describe("User turns kept at a step of the window."),
    toolStubs: whole(0).describe("Tool results kept at a step."),
    budget: whole(1).describe("Step when the window is over this many tokens."),
  }),
  compaction: section({
    budget: whole(1).describe("Compact when the window is over this many tokens."),
    recall: flag(
      "After a hooked agent compacts, remind it of the first prompt, the files changed and the last failure.",
    ),
    command: z.string().min(1).describe("A shell command that summarises stdin. Not for a project's file."),
  }),
  pack: section({
    afterDays: whole(1).describe(
      "Have a sync pack the sessions that are this old. Not for a project's file.",
    ),
  }),
  remote: section({
    url: z.string().min(1).describe("Where to push and pull: a folder, or s3://bucket/prefix."),
    endpoint: z
      .url({ protocol: /^https?$/, error: "Set it to an address that starts with https:// or http://" })
      .describe("The address of an S3 server other than AWS."),
    encrypt: flag("False allows a remote in plain text. True unless given."),
    ignoredFiles: flag("Push the checkpointed versions of files that git ignores. False unless given."),
    recipients: z.array(z.string().min(1)).describe("The age public keys to encrypt to."),
    identityFile: z.string().min(1).describe("A file of age secret keys, to decrypt with."),
    auto: flag("Push in the background when a session ends."),
    machine: z
      .string()
      .min(1)
      .describe("What other machines' lists call this one. By default its host name."),
    timeoutSeconds: whole(1).max(3600).describe("How long an S3 server may stay silent. 30 unless given."),
  }).describe("Not for a project's file."),
  redact: section({ patterns: z.array(z.string().min(1)).describe("More to mask, as RE2 expressions.") }),
  continuity: z
    .union([z.boolean(), section({ history: z.boolean(), notes: z.boolean() })], {
      error: 'Set it to true, false, or an object such as {"history": true, "notes": false}',
    })
    .describe("Offer the history and notes tools."),
  tools: z.record(z.string(), z.boolean()).describe("False hides a tool. True never adds one."),
  agents: z.record(
    z.string(),
    section({ tools: z.array(z.string()).describe("The only tools that this agent keeps.") }),
  ),
  permission: section({
    mode: z.enum(["default", "allow_all"]).describe("Neither brings back a hidden or a denied tool."),
    rules: z
      .union([z.array(rule), z.record(z.string(), rule.shape.effect)], {
        error: 'Set it to a list of rules, or an object such as {"notes": "deny"}',
      })
      .describe("The last rule that matches decides. A denied tool is listed, and refuses."),
  }),
  mcp: section({
    searchSessions: flag("Let --mcp search and read other sessions. Not for a project's file."),
  }),
  recall: flag(
    "Have hooks give an agent this repository's earlier fixes and experiences. Not for a project's file.",
  ),
});

/**
 * The settings that a project's file may set. Such a file may come from a stranger, so the list has only
 * settings that affect nothing beyond that project's sessions. Any other setting in a project's file is
 * ignored, so a newly added setting is safe by default.
 */
export const PROJECT_SETTINGS = [
  "$schema",
  "format",
  "lid",
  "usage",
  "usagePersist",
  "artifacts.chars",
  "artifacts.byTool",
  "projection.turns",
  "projection.toolStubs",
  "projection.budget",
  "compaction.budget",
  "compaction.recall",
  "redact.patterns",
  "continuity",
  "tools",
  "agents",
  "permission.mode",
  "permission.rules",
];

export const jsonSchema = (): object => ({
  ...z.toJSONSchema(schema, { target: "draft-7" }),
  title: "turnlog.json",
  allowComments: true,
  allowTrailingCommas: true,
});
