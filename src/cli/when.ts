export { parseWhen } from "../model/when.js";
