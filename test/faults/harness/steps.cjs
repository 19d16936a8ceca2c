// Preloaded into the command, this stands between it and `node:fs`. A step is a call that changes or
// flushes something under FAULT.root. SQLite makes its own calls, which are not seen here.
const fs = require("node:fs");

const plan = JSON.parse(process.env.FAULT);
const real = { ...fs };
const opened = new Map();

const creates = (path, flags = "r") =>
  typeof flags === "string"
    ? /w/.test(flags) || (/a/.test(flags) && !real.existsSync(path))
    : Boolean(flags & fs.constants.O_TRUNC || (flags & fs.constants.O_CREAT && !real.existsSync(path)));

/** For each call, the kind of step that its arguments make it, if any. */
const KINDS = {
  open: (path, flags) => creates(path, flags) && "create",
  mkdir: (path) => !real.existsSync(path) && "create",
  rm: (path) => real.existsSync(path) && "remove",
  copyFile: () => "create",
  link: () => "create",
  symlink: () => "create",
  rename: () => "create",
  write: () => "write",
  fdatasync: () => "flush",
  fsync: () => "flush",
  ftruncate: () => "remove",
  unlink: () => "remove",
  rmdir: () => "remove",
  chmod: () => "mode",
  fchmod: () => "mode",
};

function stepOf(call, args) {
  const target = args[call === "symlink" ? 1 : 0];
  const path = typeof target === "number" ? opened.get(target) : String(target);
  const kind = path?.startsWith(plan.root) && KINDS[call](...args);
  return kind && { call, kind, path, args };
}

/**
 * `before(step)` may throw in place of the call, and may give `{bytes}` to cut a write short and `{after}`
 * to hear that the call succeeded.
 */
function intercept(before) {
  let inside = false;
  const alone = (work) => {
    const was = inside;
    inside = true;
    try {
      return work();
    } finally {
      inside = was;
    }
  };
  const begin = (call, args) => {
    const step = !inside && stepOf(call, args);
    const { bytes, after } = (step && alone(() => before(step))) || {};
    if (bytes !== undefined) args[3] = bytes;
    return (result) => {
      if (call === "open") opened.set(result, String(args[0]));
      if (after) alone(after);
      return result;
    };
  };
  for (const call of Object.keys(KINDS)) {
    fs[`${call}Sync`] = (...given) => {
      const args = call === "write" ? asBytes(...given) : given;
      const end = begin(call, args);
      return end(alone(() => real[`${call}Sync`](...args)));
    };
  }
  for (const call of ["open", "rename", "fdatasync", "fsync"]) {
    fs[call] = (...args) => {
      const callback = args.pop();
      try {
        const end = begin(call, args);
        real[call](...args, (error, result) => (error ? callback(error) : callback(null, end(result))));
      } catch (error) {
        setImmediate(callback, error);
      }
    };
  }
  // Given text, Node would open and write the file in one native call.
  fs.writeFileSync = (file, data, options) =>
    real.writeFileSync(file, typeof data === "string" ? Buffer.from(data) : data, options);
}

function asBytes(fd, data, offset, length, position) {
  if (typeof data === "string") return [fd, Buffer.from(data), 0, Buffer.byteLength(data), offset];
  return [fd, data, offset ?? 0, length ?? data.length - (offset ?? 0), position];
}

/** Tells the test something, on a pipe of its own. */
function report(value) {
  const bytes = Buffer.from(`${JSON.stringify(value)}\n`);
  for (let done = 0; done < bytes.length; ) done += real.writeSync(3, bytes, done);
}

module.exports = { plan, intercept, report };
