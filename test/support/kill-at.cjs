// Preloaded into a process, this kills it for real just before its Nth change to a file, where N is KILL_AT.
const fs = require("node:fs");

let left = Number(process.env.KILL_AT);
for (const name of [
  "writeSync",
  "writeFileSync",
  "renameSync",
  "rmSync",
  "rmdirSync",
  "chmodSync",
  "symlinkSync",
  "linkSync",
  "ftruncateSync",
  "copyFileSync",
]) {
  const original = fs[name];
  fs[name] = (...args) => {
    const printing = args[0] === 1 || args[0] === 2 || String(args[0]).includes("bytecode");
    const idle = name === "rmSync" && !fs.existsSync(args[0]);
    if (!printing && !idle && --left === 0) process.kill(process.pid, "SIGKILL");
    return original(...args);
  };
}
