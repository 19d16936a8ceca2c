import type { Group, Option } from "./types.js";

export const CONTEXT_OPTIONS = {} as const satisfies Record<string, Option>;

export const CONTEXT: Group = { title: "Shape what the model sees", commands: [], examples: [] };
