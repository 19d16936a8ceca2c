import { expect } from "vitest";
import { numbered, project } from "./project.js";

/** A project that is a clone on `main`, and a colleague who can push to its origin. */
export async function gitProject(files = {}, initFlags = "") {
  const box = await project({ "a.txt": numbered(20), "b.txt": "b\n", ...files });
  box.write(
    `${box.userHome}/.gitconfig`,
    "[user]\nname = Dev\nemail = dev@example.com\n[advice]\ndetachedHead = false\n",
  );
  /** git writes its progress to stderr, which `sh` would take for a failure. */
  const quiet = (script) => `{ ${script}\n} >/dev/null 2>&1`;
  box.sh(
    quiet(`git init -b main ${initFlags}; git add -A; git commit -m first
      git clone --bare . ../origin.git; git remote add origin ../origin.git; git fetch; git branch -u origin/main
      git clone ../origin.git ../colleague`),
  );
  return Object.assign(box, {
    person: (script) => box.sh(quiet(script)),
    agent: (script) => box.workspace.capture(() => box.person(script), { tool: "shell", command: script }),
    colleague: (script) =>
      box.person(`cd ../colleague; git pull; ${script}; git add -A; git commit -m theirs; git push`),
    git(...args) {
      const { status, stdout, stderr } = box.exec("git", args);
      expect(status, stderr).toBe(0);
      return stdout.trim();
    },
  });
}
