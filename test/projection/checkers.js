// Each provider's rules for a history, written from its documentation and sharing no code with src/.
// A checker gives the rules that a request breaks.

const PORTABLE = /^[a-zA-Z0-9_-]{1,64}$/;
const IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const isPlain = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const same = (a, b) => JSON.stringify(a.toSorted()) === JSON.stringify(b.toSorted());
const unique = (items) => new Set(items).size === items.length;

function wellFormed(value) {
  if (typeof value === "string") return value.isWellFormed();
  return typeof value !== "object" || value === null || Object.values(value).every(wellFormed);
}

function parsesToObject(text) {
  try {
    return isPlain(JSON.parse(text));
  } catch {
    return false;
  }
}

function pngSide(base64) {
  const head = Buffer.from(base64.slice(0, 32), "base64");
  return head.toString("latin1", 1, 4) === "PNG" ? Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) : 0;
}

function anthropic({ system, tools = [], messages }, must) {
  const blocks = (content = []) =>
    typeof content === "string" ? [{ type: "text", text: content }] : content;
  const of = (message, type) => blocks(message?.content).filter((block) => block.type === type);
  must(messages[0]?.role === "user", "starts with the user");
  must(messages.at(-1)?.role !== "assistant", "does not end with the assistant");
  for (const [index, message] of messages.entries()) {
    const [before, after, all] = [messages[index - 1], messages[index + 1], blocks(message.content)];
    const [calls, results, texts] = ["tool_use", "tool_result", "text"].map((type) => of(message, type));
    must(Object.keys(message).length === 2, "a message has only a role and content");
    if (message.role === "system")
      must(
        before?.role === "user" && (after?.role ?? "assistant") === "assistant",
        "system follows the user",
      );
    must(all.length > 0, "no empty message");
    must(texts.length === 0 || texts.some(({ text }) => text.trim()), "no message of white space");
    must(
      (message.role === "assistant" ? results : calls).length === 0,
      "calls and results are in their roles",
    );
    const ids = calls.map(({ id }) => id);
    if (calls.length > 0 || of(after, "tool_result").length > 0)
      must(
        same(
          ids,
          of(after, "tool_result").map((result) => result.tool_use_id),
        ),
        "results match the calls before",
      );
    must(before || results.length === 0, "results match the calls before");
    must(
      results.every((result, at) => all[at] === result),
      "results come first",
    );
    for (const { id, name, input } of calls)
      must(PORTABLE.test(id) && PORTABLE.test(name) && isPlain(input), "a call is well made");
    for (const { is_error, status, content } of results) {
      must(is_error === undefined || status === undefined, "status excludes is_error");
      if (is_error)
        must(content?.length > 0 && blocks(content).every(({ type }) => type === "text"), "an error is text");
    }
    must(
      of(message, "thinking").every(({ signature }) => signature),
      "thinking is signed",
    );
    must(!/thinking/.test(all.at(-1)?.type), "thinking is not last");
    must(
      message.role !== "assistant" || of(message, "document").length + of(message, "image").length === 0,
      "no assistant media",
    );
  }
  must(
    unique(messages.flatMap((message) => of(message, "tool_use")).map(({ id }) => id)),
    "call ids are unique",
  );
  const top = [...blocks(system), ...messages.flatMap(({ content }) => blocks(content))];
  const every = top.flatMap((block) =>
    block.type === "tool_result" ? [...blocks(block.content || []), block] : [block],
  );
  const known =
    /^(text|image|document|tool_use|tool_result|thinking|redacted_thinking|server_tool_use|\w+_tool_result)$/;
  must(
    every.every(({ type }) => known.test(type)),
    "every block is Anthropic's",
  );
  must(
    every.every(({ text }) => text !== ""),
    "no empty text",
  );
  const marked = [...tools, ...every].filter((block) => block.cache_control);
  must(marked.length <= 4 && !marked.some(({ type }) => /thinking/.test(type)), "cache markers are allowed");
  const images = every
    .filter(({ type, source }) => type === "image" && source.type === "base64")
    .map(({ source }) => source);
  must(images.length <= 100, "at most 100 images");
  for (const { media_type, data } of images)
    must(
      IMAGES.includes(media_type) &&
        data.length <= 5 * 2 ** 20 &&
        pngSide(data) <= (images.length > 20 ? 2000 : 8000),
      "an image fits",
    );
}

function chat({ messages }, must) {
  let open = [];
  for (const { role, content, tool_calls: calls, tool_call_id: answered } of messages) {
    must(["system", "developer", "user", "assistant", "tool"].includes(role), "a known role");
    const types = Array.isArray(content) ? content.map(({ type }) => type) : [];
    const allowed = { user: ["text", "image_url", "file", "input_audio"], assistant: ["text", "refusal"] }[
      role
    ] ?? ["text"];
    must(
      types.every((type) => allowed.includes(type)),
      "parts suit the role",
    );
    if (role === "tool") {
      must(open.includes(answered), "a result follows its call");
      must(typeof content === "string" || types.length > 0, "a result has content");
      open = open.filter((id) => id !== answered);
      continue;
    }
    must(open.length === 0, "every call is answered");
    must(content?.length > 0 || calls, "no empty message");
    must(calls === undefined || calls?.length > 0, "no empty list of calls");
    open = (calls ?? []).map(({ id }) => id);
    must(unique(open) && open.every((id) => id.length > 0 && id.length <= 40), "call ids fit");
    for (const call of calls ?? [])
      must(
        call.custom || (PORTABLE.test(call.function.name) && parsesToObject(call.function.arguments)),
        "a call is well made",
      );
  }
  must(open.length === 0, "every call is answered");
}

function responses({ input }, must) {
  const open = new Map();
  let reasoned = false;
  for (const [index, item] of input.entries()) {
    const { type = "message", role, id, call_id: callId, content } = item;
    const next = input[index + 1];
    must(id === undefined || PORTABLE.test(id), "item ids fit");
    if (type === "reasoning") {
      must(item.encrypted_content, "reasoning is not a bare id");
      must(next?.id && (next.role ?? "assistant") === "assistant", "reasoning is followed by its item");
      reasoned = true;
    } else if (type.endsWith("_output")) {
      must(open.get(callId) === type.replace("_output", ""), "an output follows its call");
      must(item.output !== undefined, "an output has content");
      open.delete(callId);
      reasoned = false;
    } else if (callId !== undefined) {
      must(callId.length > 0 && callId.length <= 64, "call ids fit");
      must(
        type !== "function_call" || (parsesToObject(item.arguments) && PORTABLE.test(item.name)),
        "a call is well made",
      );
      must(
        type !== "function_call" || id === undefined || id.startsWith("fc"),
        "a call's item id starts with fc",
      );
      open.set(callId, type);
    } else if (type === "message") {
      const allowed = role === "assistant" ? /^(output_text|refusal)$/ : /^input_(text|image|file)$/;
      must(["user", "assistant", "system", "developer"].includes(role), "a known role");
      must(
        content.length > 0 &&
          (typeof content === "string" || content.every((part) => allowed.test(part.type))),
        "parts suit the role",
      );
      if (role !== "assistant") reasoned = false;
    } else must(["compaction", "web_search_call"].includes(type), "every item is OpenAI's");
    // The histories in these tests give such an id only to an item that came with reasoning.
    must(!/^(fc|msg)_/.test(id) || reasoned, "an item id comes with its reasoning");
  }
  must(open.size === 0, "every call is answered");
  must(unique(input.flatMap(({ id }) => id ?? [])), "item ids are unique");
  must(
    unique(input.filter(({ type }) => /_call$/.test(type)).flatMap((item) => item.call_id ?? [])),
    "call ids are unique",
  );
}

function gemini({ contents }, must) {
  const of = (turn, field) => (turn?.parts ?? []).flatMap((part) => part[field] ?? []);
  const names = (list) => JSON.stringify(list.map(({ id, name }) => [id, name]));
  const fields = [
    "text",
    "inlineData",
    "fileData",
    "functionCall",
    "functionResponse",
    "executableCode",
    "codeExecutionResult",
  ];
  const current = contents.findLastIndex(
    (turn) => turn.role === "user" && of(turn, "functionResponse").length === 0,
  );
  must(contents.at(-1)?.role === "user", "does not end with the model");
  for (const [index, turn] of contents.entries()) {
    const [calls, answers] = [of(turn, "functionCall"), of(turn, "functionResponse")];
    must(["user", "model"].includes(turn.role) && turn.parts.length > 0, "a turn has a role and parts");
    must(
      turn.parts.every((part) => fields.filter((field) => field in part).length === 1),
      "every part is Gemini's",
    );
    must(
      turn.parts.every((part) => part.text !== "" || part.thoughtSignature),
      "no empty text",
    );
    must(
      of(turn, "inlineData").every(({ mimeType }) => mimeType !== "image/gif"),
      "no GIF",
    );
    if (calls.length > 0) {
      must(turn.role === "model" && contents[index - 1]?.role === "user", "a call turn follows the user");
      must(names(calls) === names(of(contents[index + 1], "functionResponse")), "responses match the calls");
      must(
        calls.every(({ args = {} }) => isPlain(args)),
        "a call is well made",
      );
      must(
        index < current || turn.parts.find((part) => part.functionCall).thoughtSignature,
        "the first call is signed",
      );
    }
    if (answers.length === 0) continue;
    must(of(contents[index - 1], "functionCall").length === answers.length, "responses match the calls");
    must(answers.length === turn.parts.length, "a response turn holds nothing else");
    must(
      answers.every(({ response }) => isPlain(response)),
      "a response is an object",
    );
  }
}

function aiSdk({ messages }, must) {
  const allowed = {
    user: ["text", "image", "file"],
    assistant: ["text", "file", "reasoning", "tool-call", "tool-result", "tool-approval-request"],
    tool: ["tool-result", "tool-approval-response"],
  };
  const outputs = ["text", "json", "error-text", "error-json", "content", "execution-denied"];
  const spoken = messages.filter(({ role }) => role !== "system");
  must(
    spoken[0]?.role === "user" && spoken.at(-1).role !== "assistant",
    "starts and ends with the user or a tool",
  );
  const ids = [];
  let open = [];
  for (const { role, content } of messages) {
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    must(
      role === "system"
        ? typeof content === "string"
        : parts.every(({ type }) => allowed[role].includes(type)),
      "parts suit the role",
    );
    must(
      parts.length > 0 && parts.every(({ type, text }) => type !== "text" || text !== ""),
      "nothing is empty",
    );
    must(role === "tool" || open.length === 0, "every call is answered");
    for (const { type, toolCallId: id, toolName, input, output } of parts) {
      if (type === "tool-call") {
        must(/^[\w-]{1,40}$/.test(id) && PORTABLE.test(toolName) && isPlain(input), "a call is well made");
        open.push(id);
        ids.push(id);
      } else if (type === "tool-result") {
        must(open.includes(id) && toolName && outputs.includes(output.type), "a result follows its call");
        open = open.filter((other) => other !== id);
      }
    }
  }
  must(open.length === 0, "every call is answered");
  must(unique(ids), "call ids are unique");
}

const CHECKERS = { anthropic, "openai-chat": chat, "openai-responses": responses, gemini, "ai-sdk": aiSdk };
export const TARGETS = Object.keys(CHECKERS);

export function violations(target, request) {
  const broken = new Set();
  const must = (holds, rule) => holds || broken.add(rule);
  must(wellFormed(request), "no lone surrogate");
  CHECKERS[target](request, must);
  return [...broken];
}
