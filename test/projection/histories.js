// Messages in each provider's shape, and random sessions made of them.
import { crc32, deflateSync } from "node:zlib";

/** A black PNG, as base64. */
export function png(width, height = 1) {
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    const framed = Buffer.alloc(body.length + 8);
    framed.writeUInt32BE(data.length);
    body.copy(framed, 4);
    framed.writeUInt32BE(crc32(body), body.length + 4);
    return framed;
  };
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const pixels = deflateSync(Buffer.alloc((width + 1) * height));
  const signature = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");
  return Buffer.concat([
    signature,
    chunk("IHDR", header),
    chunk("IDAT", pixels),
    chunk("IEND", Buffer.alloc(0)),
  ]).toString("base64");
}

const list = (...items) => items.filter(Boolean);
const dataUrl = (image) => `data:image/png;base64,${image}`;
const parsed = (args) => {
  try {
    return JSON.parse(args);
  } catch {
    return args;
  }
};

/** `thinking` is `{text, signature}`, a call `{id, name, args}` with `args` as text, and `n` numbers the response. */
export const SHAPES = {
  anthropic: {
    prompt: (text, image) => ({
      role: "user",
      content: image
        ? [
            { type: "text", text },
            { type: "image", source: { type: "base64", media_type: "image/png", data: image } },
          ]
        : text,
    }),
    reply: ({ n, text, thinking, calls }) => ({
      id: `msg_${n}`,
      role: "assistant",
      content: list(
        thinking && { type: "thinking", thinking: thinking.text, signature: thinking.signature },
        text !== undefined && { type: "text", text },
        ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: parsed(args) })),
      ),
    }),
    result: ({ id }, text, failed, image) => ({
      role: "user",
      content: [
        {
          type: "tool_result",
          tool_use_id: id,
          content: image ? SHAPES.anthropic.prompt(text, image).content : text,
          ...(failed && { is_error: true }),
        },
      ],
    }),
  },
  "openai-chat": {
    prompt: (text, image) => ({
      role: "user",
      content: image
        ? [
            { type: "text", text },
            { type: "image_url", image_url: { url: dataUrl(image) } },
          ]
        : text,
    }),
    reply: ({ n, text, calls }) => ({
      id: `chatcmpl-${n}`,
      choices: [
        {
          message: {
            role: "assistant",
            content: text ?? null,
            tool_calls: calls.map(({ id, name, args }) => ({
              id,
              type: "function",
              function: { name, arguments: args },
            })),
          },
        },
      ],
    }),
    result: ({ id }, content) => ({ role: "tool", tool_call_id: id, content }),
  },
  "openai-responses": {
    prompt: (text, image) => ({
      role: "user",
      content: image
        ? [
            { type: "input_text", text },
            { type: "input_image", detail: "auto", image_url: dataUrl(image) },
          ]
        : text,
    }),
    reply: ({ n, text, thinking, calls }) => ({
      id: `resp_${n}`,
      output: list(
        thinking && { type: "reasoning", id: `rs_${n}`, summary: [], encrypted_content: thinking.signature },
        text !== undefined && {
          type: "message",
          ...(thinking && { id: `msg_${n}` }),
          role: "assistant",
          content: [{ type: "output_text", text, annotations: [] }],
        },
        ...calls.map(({ id, name, args }, at) => ({
          type: "function_call",
          ...(thinking && { id: `fc_${n}_${at}` }),
          call_id: id,
          name,
          arguments: args,
        })),
      ),
    }),
    result: ({ id }, output) => ({ type: "function_call_output", call_id: id, output }),
  },
  gemini: {
    prompt: (text, image) => ({
      role: "user",
      parts: list({ text }, image && { inlineData: { mimeType: "image/png", data: image } }),
    }),
    reply: ({ n, text, thinking, calls }) => ({
      responseId: `g${n}`,
      candidates: [
        {
          content: {
            role: "model",
            parts: list(
              thinking && { text: thinking.text, thought: true },
              text !== undefined && { text },
              ...calls.map(({ name, args }, at) => ({
                functionCall: { name, args: parsed(args) },
                ...(at === 0 && thinking?.signature && { thoughtSignature: thinking.signature }),
              })),
            ),
          },
        },
      ],
    }),
    result: ({ name }, text, failed) => ({
      role: "user",
      parts: [{ functionResponse: { name, response: { [failed ? "error" : "output"]: text } } }],
    }),
  },
  "ai-sdk": {
    prompt: (text, image) => ({
      role: "user",
      content: image
        ? [
            { type: "text", text },
            { type: "image", image, mediaType: "image/png" },
          ]
        : text,
    }),
    reply: ({ n, text, thinking, calls }) => ({
      response: {
        id: `sdk${n}`,
        messages: [
          {
            role: "assistant",
            content: list(
              thinking && {
                type: "reasoning",
                text: thinking.text,
                providerOptions: { anthropic: { signature: thinking.signature } },
              },
              text !== undefined && { type: "text", text },
              ...calls.map(({ id, name, args }) => ({
                type: "tool-call",
                toolCallId: id,
                toolName: name,
                input: parsed(args),
              })),
            ),
          },
        ],
      },
    }),
    result: ({ id, name }, value, failed) => ({
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId: id,
          toolName: name,
          output: { type: failed ? "error-text" : "text", value },
        },
      ],
    }),
  },
};

/** Yields `[dialect, message]` for a session in which whatever can go wrong does, now and then. */
export function* troubled({ next, below, pick }, turns) {
  const chance = (odds) => next() < odds;
  const text = () =>
    pick([
      "",
      " \n",
      "half \ud83d",
      "ok",
      "fine 😀",
      "a line of output\n".repeat(1 + below(pick([20, 400]))),
    ]);
  const image = () => (chance(0.12) ? png(pick([8, 2400, 9000])) : undefined);
  const owed = [];
  let [from, n] = [pick(Object.keys(SHAPES)), 0];
  for (let turn = 0; turn < turns; turn++) {
    if (chance(0.3)) from = pick(Object.keys(SHAPES));
    const shape = SHAPES[from];
    if (chance(0.1)) yield ["turnlog", { role: "system", content: "Mind the tests." }];
    if (chance(0.9)) yield [from, shape.prompt(text(), image())];
    for (let rounds = below(4); rounds >= 0; rounds--) {
      n++;
      const calls = Array.from({ length: rounds === 0 ? 0 : 1 + below(3) }, (_, at) => ({
        id: pick([
          `call_${n}_${at}`,
          `call_${n}_${at}`,
          "reused",
          `functions.read:${at}`,
          `${"x".repeat(70)}${at}`,
        ]),
        name: pick(["read", "bash", "mcp.server/tool"]),
        args: pick([
          "{}",
          '{"path":"a.ts"}',
          '{"path":"a.ts","text":"cut o',
          "",
          JSON.stringify({ path: "b.ts", text: text() }),
        ]),
      }));
      const thinking = chance(0.5) ? { text: "hm", signature: chance(0.8) ? `c2ln${n}` : "" } : undefined;
      yield [from, shape.reply({ n, calls, thinking, text: chance(0.7) ? text() : undefined })];
      for (const call of chance(0.3) ? calls.toReversed() : calls) {
        const result = [from, shape.result(call, text(), chance(0.2), image())];
        if (chance(0.1)) yield [from, shape.prompt("wait")];
        if (chance(0.2)) owed.push(result);
        else yield result;
      }
      if (owed.length > 0 && chance(0.3)) yield owed.pop();
      if (chance(0.1)) break;
    }
  }
}

/** One tidy turn in turnlog's own shape: a prompt, a call, its result and an answer. */
export const turn = (n, output = `output ${n}\n`.repeat(60)) => [
  { role: "user", content: `prompt ${n}` },
  {
    role: "assistant",
    content: [{ type: "tool_call", id: `c${n}`, name: "bash", input: { command: `make ${n}` } }],
  },
  { role: "tool", callId: `c${n}`, content: output },
  { role: "assistant", content: `answer ${n}` },
];

export async function appendTurns(session, from, to) {
  for (let n = from; n <= to; n++) for (const message of turn(n)) await session.append(message);
}
