import { join } from "node:path";
import type { Agent } from "../agent.js";
import { clineData } from "../cline/places.js";
import { editorFolder, serverFolders, VS_CODE_SERVERS, VS_CODES } from "../discovery.js";

const EXTENSIONS = "(?:rooveterinaryinc\\.roo-cline|saoudrizwan\\.claude-dev|kilocode\\.kilo-code)";

/** Covers the task folder format that Cline introduced, and that Roo Code and Kilo Code inherited. */
export const roo = {
  id: "roo",
  name: "Roo Code",
  reader: () => import("./reader.js"),
  history: {
    places: (env, userHome, platform = process.platform) => [
      ...[...VS_CODES, "Cursor", "Windsurf"].map((editor) =>
        join(editorFolder(editor, env, userHome, platform), "globalStorage"),
      ),
      ...serverFolders([...VS_CODE_SERVERS, ".cursor-server", ".windsurf-server"], env, userHome).map(
        (folder) => join(folder, "globalStorage"),
      ),
      clineData(env, userHome),
    ],
    pattern: /(?:^|\/)tasks\/[^/]+\/api_conversation_history\.json$/,
    folders: new RegExp(`^${EXTENSIONS}$|^(?:${EXTENSIONS}/)?tasks(?:/[^/]+)?$`),
    depth: 3,
  },
} as const satisfies Agent;
