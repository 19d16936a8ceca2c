/** Writers of other agents' transcripts, line by line, for tests and for the benchmark. */

const clock = (start) => {
  let now = Date.parse(start);
  return () => {
    now += 1000;
    return new Date(now).toISOString();
  };
};

export const uuid = (n) => `00000000-0000-7000-8000-${String(n).padStart(12, "0")}`;

export function claudeCode({
  id = uuid(1),
  cwd = "/home/dev/app",
  agentId,
  start = "2026-03-01T10:00:00Z",
} = {}) {
  const [lines, now] = [[], clock(start)];
  const add = (type, fields) => {
    const parentUuid = lines.findLast((line) => line.uuid)?.uuid ?? null;
    const own = `${agentId ?? id}-${lines.length}`;
    const line = {
      parentUuid,
      isSidechain: Boolean(agentId),
      agentId,
      cwd,
      sessionId: id,
      version: "2.1.0",
      type,
      uuid: own,
      timestamp: now(),
      ...fields,
    };
    lines.push(line);
    return line;
  };
  const reply = (content, { id: responseId = `msg_${agentId ?? id}_${lines.length}`, output = 10 } = {}) => {
    const usage = {
      input_tokens: 5,
      cache_creation_input_tokens: 20,
      cache_read_input_tokens: 100,
      output_tokens: output,
    };
    return add("assistant", {
      message: { id: responseId, role: "assistant", model: "claude-test", content, usage },
    });
  };
  return {
    lines,
    add,
    reply,
    prompt: (content, fields) => add("user", { message: { role: "user", content }, ...fields }),
    say: (text, options) => reply([{ type: "text", text }], options),
    tool(name, input, output) {
      const call = `toolu_${lines.length}`;
      reply([{ type: "tool_use", id: call, name, input }]);
      const content = [{ type: "tool_result", tool_use_id: call, content: output }];
      return add("user", {
        message: { role: "user", content },
        toolUseResult: { stdout: output, stderr: "" },
      });
    },
  };
}

export function codex({ id = uuid(2), cwd = "/home/dev/app", start = "2026-03-02T10:00:00Z", meta } = {}) {
  const [lines, now] = [[], clock(start)];
  const add = (type, payload) => lines.push({ timestamp: now(), type, payload });
  const item = (payload) => add("response_item", payload);
  const total = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 };
  const spend = (input, cached, output) => {
    const last = { input_tokens: input, cached_input_tokens: cached, output_tokens: output };
    for (const key of Object.keys(total)) total[key] += last[key];
    add("event_msg", {
      type: "token_count",
      info: { total_token_usage: { ...total }, last_token_usage: last },
    });
  };
  add("session_meta", {
    id,
    timestamp: start,
    cwd,
    cli_version: "0.140.0",
    source: "cli",
    model_provider: "openai",
    ...meta,
  });
  add("turn_context", { cwd, model: "gpt-test" });
  return {
    lines,
    add,
    item,
    spend,
    prompt(text) {
      item({ type: "message", role: "user", content: [{ type: "input_text", text }] });
      add("event_msg", { type: "user_message", message: text });
    },
    say(text) {
      item({ type: "message", role: "assistant", content: [{ type: "output_text", text }] });
      spend(125, 100, 10);
    },
    tool(name, input, output) {
      const call = `call_${lines.length}`;
      item({ type: "function_call", name, arguments: JSON.stringify(input), call_id: call });
      item({ type: "function_call_output", call_id: call, output });
      spend(125, 100, 10);
    },
  };
}

/** With `version: 1`, entries have no ids. */
export function pi({
  id = uuid(3),
  cwd = "/home/dev/app",
  start = "2026-03-03T10:00:00Z",
  version = 3,
} = {}) {
  const now = clock(start);
  const lines = [{ type: "session", ...(version > 1 && { version }), id, timestamp: start, cwd }];
  const add = (type, fields) => {
    const ids = version > 1 && {
      id: `e${lines.length}`,
      parentId: lines.length > 1 ? lines.at(-1).id : null,
    };
    lines.push({ type, ...ids, timestamp: now(), ...fields });
    return lines.at(-1);
  };
  const reply = (content) => {
    const usage = { input: 5, output: 10, cacheRead: 100, cacheWrite: 20, cost: { total: 0.25 } };
    const timestamp = Date.parse(now());
    return add("message", {
      message: {
        role: "assistant",
        content,
        provider: "anthropic",
        model: "claude-test",
        usage,
        stopReason: "stop",
        timestamp,
      },
    });
  };
  return {
    lines,
    add,
    prompt: (text, fields) =>
      add("message", { message: { role: "user", content: [{ type: "text", text }] }, ...fields }),
    say: (text) => reply([{ type: "text", text }]),
    tool(name, input, output) {
      const call = `call_${lines.length}`;
      reply([{ type: "toolCall", id: call, name, arguments: input }]);
      const content = [{ type: "text", text: output }];
      return add("message", {
        message: { role: "toolResult", toolCallId: call, toolName: name, content, isError: false },
      });
    },
  };
}
