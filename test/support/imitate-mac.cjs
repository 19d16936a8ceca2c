// Makes Node's `fs` treat one folder as macOS would: a name matches in any case and Unicode form but keeps its
// spelling, and no file is born after it was modified. Preload it with MAC_FOLDER set, or call it with the folder.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { basename, dirname, join, resolve } = require("node:path");

const ONE_PATH =
  "access chmod exists lchown lstat mkdir open opendir readdir readFile readlink rm rmdir stat unlink utimes writeFile";
const key = (name) => name.normalize().toLowerCase();

function imitateMac(folder) {
  const real = { ...fs };
  const { native } = fs.realpathSync;
  const isInside = (path) => typeof path === "string" && resolve(path).startsWith(`${folder}/`);
  function find(path) {
    if (!isInside(path)) return path;
    const parent = find(dirname(resolve(path)));
    const isFolder = real.existsSync(`${parent}/`);
    const match = isFolder && real.readdirSync(parent).find((name) => key(name) === key(basename(path)));
    return join(parent, match || basename(path));
  }

  for (const name of [...ONE_PATH.split(" ").map((verb) => `${verb}Sync`), "open"])
    fs[name] = (path, ...rest) => {
      const result = real[name](find(path), ...rest);
      if (result instanceof fs.Stats)
        result.birthtimeMs = Math.min(result.birthtimeMs || result.mtimeMs, result.mtimeMs);
      return result;
    };
  fs.linkSync = (from, to) => real.linkSync(find(from), find(to));
  fs.symlinkSync = (target, path) => real.symlinkSync(target, find(path));
  fs.renameSync = (from, to) => {
    const isRespelling = find(from) === find(to);
    real.renameSync(find(from), isRespelling ? join(dirname(find(to)), basename(to)) : find(to));
  };
  fs.realpathSync.native = (path) => native(find(path));
  syncBuiltinESMExports();

  return function restore() {
    for (const name of Object.keys(real)) if (fs[name] !== real[name]) fs[name] = real[name];
    fs.realpathSync.native = native;
    syncBuiltinESMExports();
  };
}

if (process.env.MAC_FOLDER) imitateMac(process.env.MAC_FOLDER);
module.exports = imitateMac;
