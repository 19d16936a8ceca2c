/** How the scripted model streams a step, in the APIs that several agents share. */
export const SUMMARY = "A log was read. Its details are forgotten.";

export const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
export const namedEvents = (events) => events.map((event) => `event: ${event.type}\n${data(event)}`).join("");

/** In a subshell, since Claude Code keeps its folder from one command to the next. */
export const inFolder = ({ shell, workdir }) => (workdir ? `(cd ${workdir} && ${shell})` : shell);

/** OpenAI's chat completions. `callOf` gives the name and the input of the agent's tool for a step. */
export const chatReply = (callOf) => (step, id) => {
  const [name, input] = step.say ? [] : step.tool ? [step.tool, step.input] : callOf(step);
  const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
  const choice = step.say
    ? { delta: { role: "assistant", content: step.say }, finish_reason: "stop" }
    : { delta: { role: "assistant", tool_calls: [call] }, finish_reason: "tool_calls" };
  const prompt = step.tokens ?? 10;
  const usage = { prompt_tokens: prompt, completion_tokens: 5, total_tokens: prompt + 5 };
  if (step.cached) usage.prompt_tokens_details = { cached_tokens: step.cached };
  return `${data({ id, object: "chat.completion.chunk", model: "m", choices: [{ index: 0, ...choice }], usage })}data: [DONE]\n\n`;
};
