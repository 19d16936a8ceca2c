/** A session's name, title and the like. Of two machines' changes to one of them, the later wins. */
import type { Draft, SessionRecord } from "../model/records.js";

const CHANGING = ["name", "title", "profile", "group", "archived", "metadata"] as const;
type Fact = (typeof CHANGING)[number];

/** Whether a record changes a name or archives a session in its own store only. */
export const isLocalUpdate = (record: SessionRecord): boolean =>
  record.type === "update" && (record.standsFor !== undefined || record.local === true);

export class FactClock {
  readonly #latest = new Map<Fact, { value: unknown; at: number }>();

  /** A change counts as later than the one before it, whatever the two machines' clocks said. */
  add(record: SessionRecord): void {
    if ((record.type !== "header" && record.type !== "update") || record.src || isLocalUpdate(record)) return;
    for (const fact of CHANGING) {
      if (record[fact] === undefined) continue;
      const time = record.type === "header" ? 0 : Date.parse(record.time) || 0;
      const at = Math.max(time, (this.#latest.get(fact)?.at ?? -1) + 1);
      this.#latest.set(fact, { value: record[fact], at });
    }
  }

  /** This copy's changes that win over the other's. Each keeps its time, so that it wins or loses alike everywhere. */
  laterThan(other: FactClock): Draft[] {
    return [...this.#latest].flatMap(([fact, { value, at }]) => {
      const rival = other.#latest.get(fact);
      const winsTie = at > 0 && at === rival?.at && JSON.stringify(value) > JSON.stringify(rival.value);
      const wins = !rival || at > rival.at || winsTie;
      return wins ? [{ type: "update" as const, time: new Date(at).toISOString(), [fact]: value }] : [];
    });
  }
}
