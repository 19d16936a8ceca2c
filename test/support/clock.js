import { onTestFinished, vi } from "vitest";

/** Moves this process's clock until the test ends. Timers stay real. */
export function moveClock(days) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * 86_400_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}
