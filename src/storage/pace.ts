/**
 * Keeps writes from starving the event loop. A lone write is done and flushed at once, which is fastest,
 * unless the disk has been slow. With concurrent writes, each turn of the loop does one time slice of work,
 * and flushes run on other threads. The state is global, since all the stores in a process share one loop.
 */
import { setImmediate } from "node:timers";

/** How long new writes may keep starting within one turn of the event loop. */
const SLICE_MS = 3;
/** After a flush slower than this, the next flush runs on another thread even if it is the only one. */
const SLOW_FLUSH_MS = 10;

let sliceStart: number | undefined;
/** The number of writes that are waiting for a time slice or for the disk. */
let waitingWrites = 0;
let diskIsSlow = false;

export const elapsedMs = (): number => process.uptime() * 1000;

function hasTime(): boolean {
  if (sliceStart !== undefined) return elapsedMs() - sliceStart < SLICE_MS;
  sliceStart = elapsedMs();
  setImmediate(() => {
    sliceStart = undefined;
  });
  return true;
}

/** Whether a write may be flushed on this thread. */
export const mayBlock = (): boolean => waitingWrites === 0 && !diskIsSlow;

/** Whether a write may run synchronously now, including its flush. */
export const isQuiet = (): boolean => mayBlock() && hasTime();

/** Resolves in a turn that has time left. Always yields, or a burst of callers would all pass at once. */
export async function pace(): Promise<void> {
  waitingWrites++;
  do await new Promise((resume) => setImmediate(resume));
  while (!hasTime());
  waitingWrites--;
}

export function flushHere(flush: () => void): void {
  const started = elapsedMs();
  flush();
  diskIsSlow = elapsedMs() - started > SLOW_FLUSH_MS;
}

export async function flushElsewhere(flush: () => Promise<void>): Promise<void> {
  const started = elapsedMs();
  waitingWrites++;
  try {
    await flush();
  } finally {
    waitingWrites--;
    diskIsSlow = elapsedMs() - started > SLOW_FLUSH_MS;
  }
}
