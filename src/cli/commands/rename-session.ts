import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const session = await (await store()).rename(await sessionOperand(invocation), options.as ?? "");
  out.result(session, `Session ${session.id} is now named ${session.name}.`);
};
