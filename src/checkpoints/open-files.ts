/** Which files running programs have open for writing. Only the programs that this user may inspect are seen. */
import { spawnSync } from "node:child_process";
import { constants, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { errno } from "../model/errors.js";

/** By inode number, the device and a name for the program, such as `node (process 4242)`. */
export type Writers = Map<number, { device: number; program: string }>;

/** A process may end, or close the file, at any step. Another user's cannot be looked into at all. */
function whileItLasts<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return undefined;
  }
}

/** Linux gives each descriptor as a link, whose own mode says how the file was opened. */
function writersFromProc(): Writers {
  const writers: Writers = new Map();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const fd of whileItLasts(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      whileItLasts(() => {
        const link = `/proc/${pid}/fd/${fd}`;
        if (!(lstatSync(link).mode & constants.S_IWUSR) || !readlinkSync(link).startsWith("/")) return;
        const { ino, dev } = statSync(link);
        const name = readFileSync(`/proc/${pid}/comm`, "utf8").trim();
        writers.set(ino, { device: dev, program: `${name} (process ${pid})` });
      });
    }
  }
  return writers;
}

/** For macOS and the BSDs. Each line of `lsof -F` is one field, marked by its first letter. */
export function writersFromLsof(): Writers {
  const writers: Writers = new Map();
  const { stdout } = spawnSync("lsof", ["-nPw", "-FpcaDi"], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const field: Record<string, string> = {};
  for (const line of stdout?.split("\n") ?? []) {
    field[line.slice(0, 1)] = line.slice(1);
    if (line.startsWith("i") && (field.a === "w" || field.a === "u"))
      writers.set(Number(field.i), { device: Number(field.D), program: `${field.c} (process ${field.p})` });
  }
  return writers;
}

/** Windows needs no list: it refuses to replace or remove a file that is open. */
export function findWriters(): Writers {
  if (process.platform === "win32") return new Map();
  return existsSync("/proc/self/fd") ? writersFromProc() : writersFromLsof();
}
