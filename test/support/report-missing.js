export { reportMissing as default } from "./programs.js";
