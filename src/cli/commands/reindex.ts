import { plural } from "../../model/text.js";
import type { Run } from "../invocation.js";

export const run: Run = async ({ out, store }) => {
  const result = await (await store()).reindex();
  out.result(result, `Indexed ${plural(result.sessions, "session")}.`);
};
