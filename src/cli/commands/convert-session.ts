import type { Format } from "../../model/records.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const session = await (await store()).convert(await sessionOperand(invocation), options.to as Format);
  out.result(session, `Session ${session.name ?? session.id} is now ${session.transcript}`);
};
