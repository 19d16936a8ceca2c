import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** Installs the package that lies beside the module `url`, unless its lock file has been installed already. */
export function installPinned(url) {
  const here = (name) => fileURLToPath(new URL(name, url));
  const [lock, installed] = [here("package-lock.json"), here("node_modules/.installed-lock.json")];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) return;
  execFileSync("npm", ["ci", "--prefix", here("."), "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: "inherit",
  });
  copyFileSync(lock, installed);
}
