import { wholeNumber } from "../../model/options.js";
import { gist } from "../../model/text.js";
import { changeHistory, IN_SESSION } from "../change-history.js";
import { defineCommand } from "../command.js";

export const pin = defineCommand({
  operand: "TEXT",
  about: "keep a text in every request, word for word",
  options: IN_SESSION,
  run: (invocation) =>
    changeHistory(invocation, invocation.options.session, async (store, { id }) => {
      const pin = await store.pin(id, invocation.operand, { dryRun: invocation.options.dryRun });
      const done = `Pinned as ${pin.id}. To remove it: turnlog --unpin ${pin.id} --session ${id}`;
      return [pin, done, `Would pin it as ${pin.id}.`];
    }),
});

export const unpin = defineCommand({
  operand: "N",
  about: "remove pin N",
  options: IN_SESSION,
  run: (invocation) =>
    changeHistory(invocation, invocation.options.session, async (store, { id }) => {
      const { operand, options, out } = invocation;
      const pin = await store.unpin(id, wholeNumber("--unpin", operand), { dryRun: options.dryRun });
      const what = `pin ${pin.id}: ${gist(out.masked(pin.text), 60)}`;
      return [pin, `Removed ${what}`, `Would remove ${what}`];
    }),
});
