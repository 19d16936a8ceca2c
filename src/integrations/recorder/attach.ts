/** Attaches to a session: streams its records until it stops running, and forwards input to its program. */

import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import type { Store } from "../../api/store.js";
import { type Hint, toTurnlogError } from "../../model/errors.js";
import { abortSignal, checkOptions, LIMIT, MASK_ONLY, type OptionsOf, object } from "../../model/options.js";
import type { SessionRecord } from "../../model/records.js";
import { call } from "./socket.js";

/** How often the session's status is polled, since a writer that crashes leaves no record. */
const POLL_MS = 500;

export const ATTACH_OPTIONS = {
  /** Input for the program that the session is recording. Ending it does not close the program's stdin. */
  input: object<Readable>(),
  last: LIMIT.about("how many earlier messages to replay; all unless given"),
  signal: abortSignal(),
  ...MASK_ONLY,
};
export type AttachOptions = OptionsOf<typeof ATTACH_OPTIONS>;

/** Forwards `input` to the program until the returned function is called. Warns once if delivery fails. */
function forward(store: Store, id: string, input: Readable): () => void {
  let socket: Socket | undefined;
  let attached = true;
  const refuse = (why: string, hint?: Hint) => {
    input.off("data", send).resume();
    if (attached)
      store.surroundings.warn({ code: "skipped", message: `Input is not being sent: ${why}.`, hint });
  };
  const deliver = async (bytes: Uint8Array) => {
    if (!socket) {
      socket = await call((await store.writerOf(id)).socket, "input");
      socket?.once("data", () => refuse("the program's input has ended", "keep-input"));
    }
    if (!attached) return void socket?.destroy();
    if (!socket?.writable) return refuse("the session has no recorded program that is reading it");
    socket.write(bytes, () => attached && input.resume());
  };
  const send = (bytes: Uint8Array) => {
    input.pause();
    deliver(bytes).catch((error) => refuse(Object(toTurnlogError(error)).message));
  };
  input.on("data", send);
  return () => {
    attached = false;
    input.off("data", send).pause();
    socket?.destroy();
  };
}

export async function* attachSession(
  store: Store,
  reference: string,
  options: AttachOptions = {},
): AsyncGenerator<SessionRecord> {
  checkOptions("attachSession", ATTACH_OPTIONS, options);
  const { input, mask, signal, last = Number.MAX_SAFE_INTEGER } = options;
  const { id, status, revision } = await store.inspect(reference);
  const stopped = new AbortController();
  let failure: unknown;
  const poll = async () => {
    try {
      if ((await store.inspect(id)).status !== "running") stopped.abort();
    } catch (error) {
      failure = error;
      stopped.abort();
    }
  };
  const timer = setInterval(poll, POLL_MS);
  const detach = input && status === "running" ? forward(store, id, input) : undefined;
  let seq: number | undefined;
  try {
    const until = AbortSignal.any(signal ? [signal, stopped.signal] : [stopped.signal]);
    for await (const record of store.follow(id, { last, mask, signal: until })) {
      seq = record.seq;
      yield record;
      if (record.seq >= revision && (record.type === "status" || status !== "running")) await poll();
    }
  } finally {
    clearInterval(timer);
    detach?.();
  }
  if (failure) throw failure;
  // The writer may have appended records between the last read and the poll that found it gone.
  const afterSeq = seq ?? (options.last === undefined ? 1 : revision);
  if (!signal?.aborted) yield* store.events(id, { afterSeq, mask });
}
