/**
 * Sharing the event loop. A write that is alone is done and flushed at once, which is fastest. In a crowd, each
 * turn of the loop gets one slice of the work, and the flushes wait for the disk together, on other threads.
 * The state is the process's, since its stores share one loop.
 */
import { setImmediate } from "node:timers";

/** The longest that turnlog goes on starting new work in one turn of the loop. */
const SLICE_MS = 3;
/** After a flush that took longer, the next goes to another thread even if it is alone. */
const SLOW_FLUSH_MS = 10;

let sliceStart: number | undefined;
/** The writes that are waiting for a slice, or for the disk. */
let crowd = 0;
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
export const mayBlock = (): boolean => crowd === 0 && !diskIsSlow;

/** Whether a write may be done here and now, from start to end. */
export const isQuiet = (): boolean => mayBlock() && hasTime();

/** Resolves in a turn of the loop that has time left. It always yields, or a burst of callers would all pass before any had worked. */
export async function pace(): Promise<void> {
  crowd++;
  do await new Promise((resume) => setImmediate(resume));
  while (!hasTime());
  crowd--;
}

export function flushHere(flush: () => void): void {
  const started = elapsedMs();
  flush();
  diskIsSlow = elapsedMs() - started > SLOW_FLUSH_MS;
}

export async function flushElsewhere(flush: () => Promise<void>): Promise<void> {
  const started = elapsedMs();
  crowd++;
  try {
    await flush();
  } finally {
    crowd--;
    diskIsSlow = elapsedMs() - started > SLOW_FLUSH_MS;
  }
}
