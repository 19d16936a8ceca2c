/**
 * Sharing the event loop. A write that is alone is done and flushed at once, which is fastest. In a crowd, each
 * turn of the loop gets one slice of the work, and the flushes wait for the disk together, on other threads.
 * The state is the process's, since its stores share one loop.
 */
import { setImmediate } from "node:timers";

/** The longest that turnlog goes on starting new work in one turn of the loop, and the longest flush that it waits for there. */
const SLICE_MS = 3;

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

/** Resolves in a turn of the loop that has time left. */
export async function pace(): Promise<void> {
  crowd++;
  while (!hasTime()) await new Promise((resume) => setImmediate(resume));
  crowd--;
}

export function flushHere(flush: () => void): void {
  const started = elapsedMs();
  flush();
  diskIsSlow = elapsedMs() - started > SLICE_MS;
}

export async function flushElsewhere(flush: () => Promise<void>): Promise<void> {
  const started = elapsedMs();
  crowd++;
  try {
    await flush();
  } finally {
    crowd--;
    diskIsSlow = elapsedMs() - started > SLICE_MS;
  }
}
