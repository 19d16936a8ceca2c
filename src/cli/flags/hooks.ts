import type { Group } from "./types.js";

export const HOOKS: Group = { title: "Hook into your agents", commands: [], examples: [] };
