import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const [LOCK, INSTALLED] = [here("package-lock.json"), here("node_modules/.installed-lock.json")];

function npm(...args) {
  const flags = ["--prefix", here("."), "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", [...args, ...flags], { stdio: "inherit" });
}

/** Installs the pinned agents, about 2.6 GB, unless they are there already. In the mode `newest`, it installs their latest releases. */
export default function install({ vite }) {
  if (vite.config.mode === "newest") {
    const { dependencies } = JSON.parse(readFileSync(here("package.json"), "utf8"));
    rmSync(INSTALLED, { force: true });
    npm("install", "--no-save", ...Object.keys(dependencies).map((name) => `${name}@latest`));
    for (const name of Object.keys(dependencies))
      console.log(name, JSON.parse(readFileSync(here(`node_modules/${name}/package.json`), "utf8")).version);
  } else if (!existsSync(INSTALLED) || !readFileSync(INSTALLED).equals(readFileSync(LOCK))) {
    npm("ci");
    copyFileSync(LOCK, INSTALLED);
  }
}
