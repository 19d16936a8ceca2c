/** Real programs that hold a file open while undo runs. */
import { join } from "node:path";
import { ROOT, until } from "./sandbox.js";

const DRIVER = `const { DatabaseSync } = require(${JSON.stringify(join(ROOT, "node_modules/@photostructure/sqlite"))});`;

/** Starts a program that runs `each` for every line that it is sent. `send` waits until it has. */
async function server(box, setUp, each) {
  const loop = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => { ${each}; console.log("ok") })`;
  const child = box.spawn(["-e", `${setUp}; console.log("ok"); ${loop}`]);
  let sent = 1;
  const answered = () => until(() => child.out.length >= sent * 3 || child.exitCode !== null);
  await answered();
  return {
    send(line) {
      sent++;
      child.stdin.write(`${line}\n`);
      return answered();
    },
    kill: () => child.kill("SIGKILL") && child.ended,
  };
}

export const sqliteWriter = (box, file, mode = "wal") =>
  server(
    box,
    `${DRIVER} const db = new DatabaseSync("${file}"); db.exec("pragma journal_mode=${mode}; pragma synchronous=off; create table if not exists t(x)")`,
    'db.prepare("insert into t values (?)").run(line)',
  );

export const logWriter = (box, file) =>
  server(box, `const fs = require("fs"), fd = fs.openSync("${file}", "a")`, 'fs.writeSync(fd, line + "\\n")');

export function rowsIn(box, file) {
  const read = `console.log(JSON.stringify(new DatabaseSync("${file}").prepare("select x from t").all()))`;
  return JSON.parse(box.exec(process.execPath, ["-e", DRIVER + read]).stdout).map(({ x }) => x);
}
