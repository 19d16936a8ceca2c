import { execFileSync } from "node:child_process";

/** Tests of the command, and of the library in other processes, run what is shipped. */
export default function build() {
  execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
}
