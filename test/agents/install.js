import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** Installs the pinned agents, about 2.6 GB, unless this lock file has been installed already. */
export default function install() {
  const here = (name) => fileURLToPath(new URL(name, import.meta.url));
  const [lock, installed] = [here("package-lock.json"), here("node_modules/.installed-lock.json")];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) return;
  execFileSync("npm", ["ci", "--prefix", here("."), "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: "inherit",
  });
  copyFileSync(lock, installed);
}
