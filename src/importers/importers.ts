import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import type { Importer } from "./importer.js";
import { pi } from "./pi.js";

export const IMPORTERS: readonly Importer[] = [claudeCode, codex, pi];
