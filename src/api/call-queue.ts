import { toTurnlogError } from "../model/errors.js";

/** Runs calls one at a time, in the order made. A call that fails does not stop the next. */
export class CallQueue {
  #last = Promise.resolve();
  #waiting = 0;

  get isIdle(): boolean {
    return this.#waiting === 0;
  }

  /** Resolves once the calls made so far have ended. */
  get drained(): Promise<void> {
    return this.#last;
  }

  /** Queues `work`. If the queue is idle, `work` starts before this method returns. */
  async run<T>(work: () => T | Promise<T>): Promise<T> {
    const before = this.#last;
    let next = () => {};
    this.#last = new Promise((resolve) => {
      next = resolve;
    });
    try {
      if (this.#waiting++ > 0) await before;
      return await work();
    } catch (error) {
      throw toTurnlogError(error);
    } finally {
      this.#waiting--;
      next();
    }
  }
}
