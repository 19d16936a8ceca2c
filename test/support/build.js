import { execSync } from "node:child_process";

/** Tests of the command, and of the library in other processes, run what is shipped. */
export default function build() {
  execSync("npm run --silent build", { stdio: "inherit" });
}
