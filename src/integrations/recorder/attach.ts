/** Joining a session: its records from the start until it stops running, with a way in for input. */

import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import type { Store } from "../../api/store.js";
import { explained, type Hint } from "../../model/errors.js";
import { checkOptions, LIMIT, MASK_ONLY, type OptionsOf, object } from "../../model/options.js";
import type { SessionRecord } from "../../model/records.js";
import { call } from "./socket.js";

/** A writer that crashes leaves no record, so only looking can tell. */
const LOOK_MS = 500;

export const ATTACH_OPTIONS = {
  /** Goes to the program, if the session is recording one. Its end is not the end of the program's input. */
  input: object<Readable>(),
  last: LIMIT.about("how many earlier messages to replay; all unless given"),
  signal: object<AbortSignal>(),
  ...MASK_ONLY,
};
export type AttachOptions = OptionsOf<typeof ATTACH_OPTIONS>;

/** Sends `input` on until the returned function is called. Input that cannot be delivered is reported, once. */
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
    deliver(bytes).catch((error) => refuse(Object(explained(error)).message));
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
  const look = async () => {
    try {
      if ((await store.inspect(id)).status !== "running") stopped.abort();
    } catch (error) {
      failure = error;
      stopped.abort();
    }
  };
  const timer = setInterval(look, LOOK_MS);
  const detach = input && status === "running" ? forward(store, id, input) : undefined;
  let seq: number | undefined;
  try {
    const until = AbortSignal.any(signal ? [signal, stopped.signal] : [stopped.signal]);
    for await (const record of store.follow(id, { last, mask, signal: until })) {
      seq = record.seq;
      yield record;
      if (record.seq >= revision && (record.type === "status" || status !== "running")) await look();
    }
  } finally {
    clearInterval(timer);
    detach?.();
  }
  if (failure) throw failure;
  // The writer's last records may have come between the last read and the look that found it gone.
  const afterSeq = seq ?? (options.last === undefined ? 1 : revision);
  if (!signal?.aborted) yield* store.events(id, { afterSeq, mask });
}
