// Preloaded into the example server. The model repeats the conversation that it was sent, and never ends a "story".
import { MockLanguageModelV3 } from "ai/test";

const usage = { inputTokens: { total: 10, noCache: 10 }, outputTokens: { total: 2 } };

async function doStream({ prompt, abortSignal }) {
  const texts = prompt.map(({ content }) => content.map(({ text }) => text).join(""));
  const endless = texts.at(-1) === "story";
  const stream = new ReadableStream({
    start(controller) {
      controller.enqueue({ type: "text-start", id: "1" });
      for (const delta of endless ? ["Once ", "upon"] : ["<", texts.join(), ">"])
        controller.enqueue({ type: "text-delta", id: "1", delta });
      if (endless) return abortSignal.addEventListener("abort", () => controller.error(abortSignal.reason));
      controller.enqueue({ type: "text-end", id: "1" });
      controller.enqueue({ type: "finish", finishReason: { unified: "stop" }, usage });
      controller.close();
    },
  });
  return { stream };
}

globalThis.AI_SDK_LOG_WARNINGS = false;
globalThis.AI_SDK_DEFAULT_PROVIDER = {
  specificationVersion: "v3",
  languageModel: () => new MockLanguageModelV3({ doStream }),
};
