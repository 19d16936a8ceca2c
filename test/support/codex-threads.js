/** Codex's numbered rollouts, as `thread/revert` and `thread/fork` leave them. A prompt "a" gets the reply "A". */
import { uuid } from "./transcripts.js";

export function codexThreads({ records = true } = {}) {
  /** Oldest first, each with its path below the user's home, and its lines. */
  const files = [];
  let clock = Date.parse("2026-09-01T10:00:00Z");
  const now = () => {
    clock += 1000;
    return new Date(clock).toISOString();
  };
  const used = (requests) => ({ input_tokens: 100 * requests, output_tokens: requests });

  /** `history` has each line that the thread stands on, with the id of its rollout. */
  function thread(meta, inherited) {
    const id = uuid(100 + files.length);
    let [history, file, fromOrigin] = [[], undefined, inherited.length];
    const add = (type, payload) => {
      const line = { timestamp: now(), ordinal: history.length, type, payload };
      file.lines.push(line);
      history.push({ line, rollout: file.id });
    };
    function open(kept) {
      const [rollout, time] = [uuid(100 + files.length), now()];
      const name = `rollout-${time.slice(0, 19).replaceAll(":", "-")}-${id}${file ? `_${rollout}` : ""}.jsonl`;
      file = { id: rollout, path: `.codex/sessions/2026/09/${10 + files.length}/${name}`, lines: [] };
      files.push(file);
      [history, fromOrigin] = [[...kept], Math.min(fromOrigin, kept.length)];
      add("session_meta", {
        id,
        timestamp: time,
        cwd: "/home/dev/app",
        ...meta,
        forked_from_ordinal_exclusive: meta.forked_from_id && fromOrigin,
        history_base: kept.at(-1) && { thread_id: kept.at(-1).rollout, end_ordinal_exclusive: kept.length },
      });
    }
    const message = (role, type, text) =>
      add("response_item", { type: "message", role, content: [{ type, text }] });
    open(inherited);
    return {
      id,
      turns(prompts) {
        for (const prompt of prompts) {
          add("event_msg", { type: "task_started", turn_id: prompt });
          add("turn_context", { model: "gpt-test" });
          message("user", "input_text", prompt);
          message("assistant", "output_text", prompt.toUpperCase());
          if (records) add("token_usage_record", { response_id: `resp_${prompt}`, usage: used(1) });
          const requests = history.filter(({ line }) => line.payload.role === "assistant").length;
          const info = { total_token_usage: used(requests), last_token_usage: used(1) };
          add("event_msg", { type: "token_count", info });
        }
        return this;
      },
      withdraw(prompt) {
        const start = history.findIndex(({ line }) => line.payload.turn_id === prompt);
        open(history.slice(0, start === 1 ? 0 : start));
        return this;
      },
      fork: () => thread({ forked_from_id: id }, history),
    };
  }
  return { files, start: (meta = {}) => thread(meta, []) };
}
