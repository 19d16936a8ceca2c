// Preloaded into the command, this reports each step, and brings about FAULT.fault at step FAULT.at.
const { plan, intercept, report } = require("./steps.cjs");

let [count, struck] = [0, false];
/** The file whose write was cut short. As in the kernel, it is the next write that fails. */
let cutShort;

function fail({ call, path }, code) {
  throw Object.assign(new Error(`${code}: injected, ${call} '${path}'`), { code, syscall: call, path });
}

function strike(step) {
  struck = true;
  if (plan.fault === "SIGKILL") process.kill(process.pid, "SIGKILL");
  fail(step, plan.fault);
}

intercept((step) => {
  const { call, kind, path, args } = step;
  report({ step: `${call} ${path.slice(plan.root.length)}`, kind });
  // A disk that has filled stays full.
  if (struck && plan.fault === "ENOSPC" && (kind === "write" || kind === "create")) fail(step, "ENOSPC");
  if (!struck && cutShort === path) strike(step);
  if (count++ !== plan.at) return;
  const bytes = kind === "write" ? Math.floor(args[3] * plan.share) : 0;
  if (bytes === 0) strike(step);
  cutShort = path;
  return { bytes };
});
