/** A patch, folded by file. */
import { extname } from "node:path";
import { parsePatch } from "diff";
import { capped } from "../exporters/blocks.js";
import { codeBlock } from "../exporters/html/code.js";
import { html, type Markup } from "../exporters/html/markup.js";

/** A longer diff waits for a click. */
const OPEN_LINES = 150;

/** `actions` gives the links that go with a file, by its path. */
export function patchByFile(patch: string, actions?: (path: string) => Markup | false): Markup {
  const files = patch
    .split(/^(?=diff --git )/m)
    .filter(Boolean)
    .map((text) => {
      const start = text.search(/^@@ /m);
      const [head, hunks] = start < 0 ? [text, ""] : [text.slice(0, start), text.slice(start)];
      const [{ oldFileName = "", newFileName = "" } = {}] = parsePatch(head);
      const path = (newFileName === "/dev/null" ? oldFileName : newFileName).replace(/^[ab]\//, "");
      const count = (sign: RegExp) => hunks.match(sign)?.length ?? 0;
      const body = hunks
        ? codeBlock(capped(hunks), "diff", extname(path).slice(1))
        : html`<p class="attachment">${/^(?:GIT binary|Binary)/m.test(head) ? "A binary file." : "No line changed."}</p>`;
      const links = actions?.(path);
      return html`<details class="tool file"${count(/\n/g) <= OPEN_LINES && " open"}><summary><b>${path}</b><span></span><small><ins>+${count(/^\+/gm)}</ins> <del>−${count(/^-/gm)}</del></small></summary>${links && html`<p class="file-actions">${links}</p>`}${body}</details>`;
    });
  return html`${files}`;
}
