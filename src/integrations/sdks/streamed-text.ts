/** Listening to what an AI SDK model streams. The SDK reports nothing of a step that was aborted or that failed. */

interface StreamingModel {
  doStream(options: unknown): PromiseLike<{ stream: ReadableStream<{ type: string; delta?: string }> }>;
}

/** The same model. `hear` gets all the text of its latest stream so far, whenever that grows. */
export function overheard<Model>(model: Model, hear: (text: string) => void): Model {
  if (typeof Object(model).doStream !== "function") return model;
  const original = model as Model & StreamingModel;
  const doStream: StreamingModel["doStream"] = async (options) => {
    const result = await original.doStream(options);
    let text = "";
    const stream = result.stream.pipeThrough(
      new TransformStream({
        transform(part, controller) {
          if (part.type === "text-delta") {
            text += part.delta;
            hear(text);
          }
          controller.enqueue(part);
        },
      }),
    );
    return { ...result, stream };
  };
  return new Proxy(original, {
    get(target, key) {
      const value = key === "doStream" ? doStream : Reflect.get(target, key);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}
