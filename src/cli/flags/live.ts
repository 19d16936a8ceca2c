import type { Group, Option } from "./types.js";

export const LIVE_OPTIONS = {} as const satisfies Record<string, Option>;

export const LIVE: Group = { title: "Run, watch and browse", commands: [], examples: [] };
