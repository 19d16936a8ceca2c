// Installs the packed package for Windows, and runs this folder's `*.win.js` files on Windows Node: directly
// on Windows, and elsewhere under wine, with conda-forge's Windows builds of Node and PowerShell.
//
//     npm run test:windows [-- FILE… --test-name-pattern=TEXT]
//
// TURNLOG_WINE_DIR names a folder in which to keep wine's disk and Node from one run to the next.
import { execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PROGRAMS = ["nodejs=22", "powershell=7.5"];
const HERE = fileURLToPath(new URL(".", import.meta.url));
const ROOT = resolve(HERE, "../..");

/** Packs the built checkout, and installs it in `folder` with the dependencies that Windows would get. */
function installPackage(folder) {
  const npm = (args, cwd) => execSync(`npm ${args} --ignore-scripts --loglevel=error`, { cwd }).toString();
  mkdirSync(folder, { recursive: true });
  const tarball = npm(`pack "${ROOT}"`, folder).trim().split("\n").at(-1);
  npm(`install ./${tarball} --prefix . --os=win32 --no-bin-links --prefer-offline --no-audit`, folder);
}

function runOnWindows(scratch, args) {
  installPackage(scratch);
  const env = { ...process.env, TURNLOG_INSTALLED_IN: scratch };
  return spawnSync(process.execPath, args, { cwd: HERE, env, stdio: "inherit" }).status;
}

async function runUnderWine(scratch, args) {
  const prefix = join(scratch, "wine");
  const drive = join(prefix, "drive_c");
  const nodeFolder = join(drive, "Program Files", "nodejs");
  const env = {
    PATH: process.env.PATH,
    HOME: scratch,
    LANG: "C.UTF-8",
    WINEPREFIX: prefix,
    WINEDEBUG: "-all",
    TURNLOG_INSTALLED_IN: "C:\\installed",
    TURNLOG_UNDER_WINE: "1",
  };
  const stopWine = () => {
    for (const flag of ["--kill", "--wait"]) spawnSync("wineserver", [flag], { env, stdio: "ignore" });
  };
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stopWine);
  const report = join(scratch, "report.txt");
  try {
    if (!existsSync(join(nodeFolder, "powershell"))) {
      // Without these overrides, wine would offer to download Mono and Gecko. PowerShell needs mscoree later.
      const setUp = { ...env, WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=" };
      // Wine's own background programs inherit any pipe, and would keep it open.
      const wine = (...words) => execFileSync("wine", words, { env: setUp, stdio: "ignore" });
      wine("wineboot", "--init");
      wine("reg", "add", "HKCU\\Software\\Wine", "/v", "Version", "/d", "win10", "/f");
      const from = ["--platform", "win-64", "-c", "conda-forge", ...PROGRAMS];
      execFileSync("micromamba", ["create", "-y", "-q", "-p", nodeFolder, ...from], { stdio: "inherit" });
    }
    await rm(join(drive, "installed"), { recursive: true, force: true });
    installPackage(join(drive, "installed"));

    // Windows Node cannot use a Unix pipe or terminal, so its streams are files.
    const output = openSync(report, "w");
    const options = { cwd: HERE, env, stdio: ["ignore", output, output] };
    const child = spawn("wine", ["C:\\Program Files\\nodejs\\node.exe", ...args], options);
    const [status] = await once(child, "exit");
    closeSync(output);
    process.stdout.write(readFileSync(report));
    return status;
  } finally {
    stopWine();
  }
}

const words = process.argv.slice(2);
const flags = words.filter((word) => word.startsWith("-"));
const named = words.filter((word) => !word.startsWith("-")).map((path) => basename(path));
const files = named.length > 0 ? named : readdirSync(HERE).filter((name) => name.endsWith(".win.js"));
const args = ["--test", "--test-reporter=spec", "--test-concurrency=2", "--test-timeout=600000"];

const onWindows = process.platform === "win32";
if (!onWindows && ["wine", "micromamba"].some((program) => spawnSync(program, ["--version"]).error)) {
  console.error("These tests need wine, and micromamba to fetch Windows Node. Install both.");
  process.exit(1);
}
const kept = onWindows ? undefined : process.env.TURNLOG_WINE_DIR;
const scratch = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "turnlog-windows-"));
mkdirSync(scratch, { recursive: true });
try {
  const run = onWindows ? runOnWindows : runUnderWine;
  process.exitCode = (await run(scratch, [...args, ...flags, ...files])) ?? 1;
} finally {
  if (!kept) await rm(scratch, { recursive: true, force: true });
}
