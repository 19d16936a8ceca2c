import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workspaceRoot } from "../../src/workspaces/root.ts";
import { sandbox } from "../support/sandbox.js";

test("the nearest marker wins, but none in the home folder, above it, or in a shared folder", () => {
  const box = sandbox();
  const at = (path) => join(box.root, path);
  for (const file of [
    ".git/x",
    "home/.git/x",
    "home/repo/.git",
    "home/repo/pkg/.turnlog/x",
    "shared/.turnlog/x",
  ])
    box.write(at(file), "");
  chmodSync(at("shared"), 0o1777);
  symlinkSync(at("home/repo"), at("link"));
  const roots = ["home/repo/a/b", "home/repo/pkg/src", "link/a", "home/loose", "project", "shared/mine"].map(
    (path) => workspaceRoot(at(path), box.userHome),
  );
  expect(roots).toEqual(
    ["home/repo", "home/repo/pkg", "home/repo", "home/loose", "project", "shared/mine"].map(at),
  );
});
