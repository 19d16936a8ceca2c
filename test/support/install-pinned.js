import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const INSTALLED_LOCK = "node_modules/.installed-lock.json";
const beside = (url, name) => fileURLToPath(new URL(name, url));
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

// `npm ci` refuses a lock file that lacks another platform's optional package. This installs the same pins.
function install(url, packages = []) {
  const flags = ["--prefix", beside(url, "."), "--no-save", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...packages, ...flags, "--loglevel=error"], { stdio: "inherit" });
}

/** Installs the package that lies beside the module `url`, unless its lock file has been installed already. */
export function installPinned(url) {
  const [lock, installed] = [beside(url, "package-lock.json"), beside(url, INSTALLED_LOCK)];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) return;
  rmSync(beside(url, "node_modules"), { recursive: true, force: true });
  install(url);
  copyFileSync(lock, installed);
}

/** Installs the latest release of each of that package's dependencies, and prints their versions. */
export function installNewest(url) {
  const names = Object.keys(readJson(beside(url, "package.json")).dependencies);
  rmSync(beside(url, INSTALLED_LOCK), { force: true });
  install(
    url,
    names.map((name) => `${name}@latest`),
  );
  for (const name of names)
    console.log(name, readJson(beside(url, `node_modules/${name}/package.json`)).version);
}
