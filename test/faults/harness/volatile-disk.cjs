// Preloaded into the command, this reports at each step what the files hold, and how much of that has been
// flushed. It looks at the files themselves, so it does not matter by which call they were changed.
const fs = require("node:fs");
const { plan, intercept, report } = require("./steps.cjs");

/** By inode: `{mode}` and a folder's `entries`, a file's `data` or a link's `target`. */
const [present, flushed] = [{}, {}];
const changes = { present: {}, flushed: {} };

function note(which, inode, node) {
  const known = which === "present" ? present : flushed;
  if (JSON.stringify(known[inode]) !== JSON.stringify(node)) known[inode] = changes[which][inode] = node;
}

function look(path) {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const mode = stats.mode & 0o7777;
  if (stats.isSymbolicLink()) {
    const target = fs.readlinkSync(path);
    note("present", `link ${target}`, { target });
    return `link ${target}`;
  }
  // An inode that is kept open is never used for another file.
  if (!present[stats.ino]) fs.openSync(path, "r");
  if (stats.isDirectory()) {
    // Closing a handle on the index would drop SQLite's locks.
    const names = fs.readdirSync(path).filter((name) => !name.startsWith("index.db"));
    const entries = Object.fromEntries(names.map((name) => [name, look(`${path}/${name}`)]));
    note("present", stats.ino, { mode, entries });
  } else note("present", stats.ino, { mode, data: fs.readFileSync(path, "latin1") });
  return stats.ino;
}

function moment(step) {
  let root;
  // Another thread may rename a file between the look at its folder and the look at it.
  while (root === undefined) {
    try {
      root = look(plan.root);
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
    }
  }
  report({ step, root, printed, ...changes });
  Object.assign(changes, { present: {}, flushed: {} });
}

let printed = "";
const { writeSync } = fs;

// What was there before the command began is taken to be on the disk.
look(plan.root);
for (const [inode, node] of Object.entries(present)) note("flushed", inode, node);

intercept(({ call, kind, path, args }) => {
  moment(`before ${call} ${path.slice(plan.root.length)}`);
  if (kind !== "flush") return;
  const inode = fs.fstatSync(args[0]).ino;
  const node = present[inode];
  return { after: () => note("flushed", inode, node) };
});

const intercepted = fs.writeSync;
fs.writeSync = (fd, data, ...rest) => {
  if (fd !== 1) return intercepted(fd, data, ...rest);
  const written = writeSync(fd, data, ...rest);
  printed += data;
  moment("after printing");
  return written;
};
process.on("exit", () => moment("after the end"));
