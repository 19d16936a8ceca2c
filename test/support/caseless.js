/**
 * A disk that ignores case, as those of macOS and Windows do: a real exFAT image where one can be mounted, and
 * otherwise the imitation in `imitate-mac.cjs`. Each disk lasts as long as the test.
 */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { project } from "./project.js";
import { ROOT, until } from "./sandbox.js";

const IMITATION = join(ROOT, "test/support/imitate-mac.cjs");
const run = (program, ...args) => spawnSync(program, args, { encoding: "utf8" });

/** Mounts a new exFAT image at `folder`, and returns a function that unmounts it. Returns undefined if it cannot. */
async function mountExfat(folder, scratch) {
  const image = join(scratch, "image");
  const preload = join(scratch, "uncached.so");
  const source = join(ROOT, "test/support/fuse-uncached.c");
  if (run("cc", "-shared", "-fPIC", "-o", preload, source, "-ldl").status !== 0) return undefined;
  writeFileSync(image, "");
  truncateSync(image, 64 * 2 ** 20);
  if (run("mkfs.exfat", image).status !== 0 || run("mount.exfat-fuse", "-V").error) return undefined;
  const device = run("losetup", "--find", "--show", image).stdout?.trim();
  if (!device) return undefined;
  const outer = statSync(folder).dev;
  // `-d` keeps the driver in the foreground, so that the test can wait for its end.
  const driver = spawn("mount.exfat-fuse", ["-d", device, folder], {
    stdio: "ignore",
    env: { ...process.env, LD_PRELOAD: preload },
  });
  const ended = once(driver, "exit");
  await until(() => driver.exitCode !== null || statSync(folder).dev !== outer);
  // A device that is in use is only marked, and goes when it is unmounted.
  run("losetup", "--detach", device);
  if (driver.exitCode !== null) return undefined;
  return async () => {
    run("umount", "--lazy", folder);
    driver.kill();
    await ended;
  };
}

/** Makes a project on the imitation of macOS's disk, for this process and for the commands that it starts. */
export async function macProject(files = {}) {
  const box = await project();
  onTestFinished(createRequire(import.meta.url)(IMITATION)(box.cwd));
  Object.assign(box.env, { MAC_FOLDER: box.cwd, NODE_OPTIONS: `--require "${IMITATION}"` });
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  return Object.assign(box, { disk: "an imitation" });
}

/** Makes a project on a disk that ignores case. `disk` says which kind it is. */
export async function caselessProject(files = {}) {
  const box = await project();
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "turnlog-disk-")));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const isCaseless = existsSync(box.cwd.toUpperCase());
  const unmount = isCaseless ? undefined : await mountExfat(box.cwd, scratch);
  if (!isCaseless && !unmount) return macProject(files);
  if (unmount) onTestFinished(unmount);
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  return Object.assign(box, { disk: isCaseless ? "this machine's own disk" : "a real exFAT image" });
}
