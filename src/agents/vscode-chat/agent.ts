import type { Agent } from "../agent.js";
import { editorFolder, serverFolders, VS_CODE_SERVERS, VS_CODES } from "../discovery.js";

export const vscodeChat = {
  id: "vscode-chat",
  name: "VS Code Chat",
  reader: () => import("./reader.js"),
  history: {
    places: (env, userHome, platform = process.platform) => [
      ...VS_CODES.map((editor) => editorFolder(editor, env, userHome, platform)),
      ...serverFolders(VS_CODE_SERVERS, env, userHome),
    ],
    pattern: /\/(?:chatSessions|emptyWindowChatSessions)\/[^/]+\.jsonl?$/,
    folders:
      /^(?:workspaceStorage(?:\/[^/]+(?:\/chatSessions)?)?|globalStorage(?:\/emptyWindowChatSessions)?)$/,
    depth: 3,
    successor: (name) => name.replace(/\.json$/, ".jsonl"),
  },
} as const satisfies Agent;
