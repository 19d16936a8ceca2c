/** Pairs the matching items of two copies of a log. */

interface Named {
  names: string[];
  type: string;
  time: string;
  scrubbed: boolean;
}

/**
 * Maps each item of `theirs` to the item of `ours` that shares one of its `names`. Repeats pair up in order.
 * An item that had a secret scrubbed in only one copy no longer has the same name, so it is matched by type
 * and time instead. Items that are still unpaired are matched by `looseName`, if given.
 */
export function match<T extends Named>(
  ours: T[],
  theirs: T[],
  looseName?: (item: T) => string | undefined,
): Map<T, T> {
  const pairs = new Map<T, T>();
  const taken = new Set<T>();
  const pass = (namesOf: (item: T, isOurs: boolean) => (string | undefined)[]) => {
    const waiting = new Map<string | undefined, T[]>();
    for (const item of ours.toReversed()) {
      for (const name of taken.has(item) ? [] : namesOf(item, true))
        if (name !== undefined && !waiting.get(name)?.push(item)) waiting.set(name, [item]);
    }
    for (const item of theirs) {
      for (const name of pairs.has(item) ? [] : namesOf(item, false)) {
        const same = waiting.get(name) ?? [];
        let found = same.pop();
        while (found && taken.has(found)) found = same.pop();
        if (!found) continue;
        pairs.set(item, found);
        taken.add(found);
        break;
      }
    }
  };
  const moment = ({ type, time }: T) => `${type} ${time}`;
  pass(({ names }) => names);
  pass((item, isOurs) => (isOurs && !item.scrubbed ? [] : [moment(item)]));
  pass((item, isOurs) => (isOurs || item.scrubbed ? [moment(item)] : []));
  if (looseName) pass((item) => [looseName(item)]);
  return pairs;
}
