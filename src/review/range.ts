import { checkCount, TurnlogError } from "../model/errors.js";

/** Both ends are included. Without `to`, it is `from` alone. */
export interface Range {
  from: number;
  to?: number;
}

export function checkedRange(what: string, range: Range): Required<Range> {
  const { from = Number.NaN, to = from } = range ?? {};
  for (const end of [from, to]) checkCount(`Each end of a range of ${what}`, end);
  if (to < from) throw new TurnlogError("bad_usage", `The ${what} ${from}..${to} are the wrong way round.`);
  return { from, to };
}
