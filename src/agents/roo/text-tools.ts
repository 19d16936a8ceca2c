/**
 * Rewrites the messages of Cline and Roo Code that carry tool calls or results as text into Anthropic's
 * blocks. Older versions have the model write a call as XML, and send each result as the user's text. Cline
 * sends results as text for native calls too. Rewriting a message a second time changes nothing.
 */
import { asArray, asObject, asString, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { inTag } from "../fields.js";
import { digest } from "../reader.js";

/** The tools whose result is what the user typed. */
const ASKING_TOOLS = [
  "ask_followup_question",
  "attempt_completion",
  "plan_mode_respond",
  "plan_mode_response",
];
const XML_TOOLS = [
  ...ASKING_TOOLS,
  "access_mcp_resource",
  "apply_diff",
  "apply_patch",
  "browser_action",
  "codebase_search",
  "condense",
  "delete_file",
  "edit_file",
  "execute_command",
  "fetch_instructions",
  "generate_image",
  "insert_content",
  "list_code_definition_names",
  "list_files",
  "load_mcp_documentation",
  "new_rule",
  "new_task",
  "read_file",
  "replace_in_file",
  "run_slash_command",
  "search_and_replace",
  "search_files",
  "summarize_task",
  "switch_mode",
  "update_todo_list",
  "use_mcp_tool",
  "use_skill",
  "use_subagents",
  "web_fetch",
  "web_search",
  "write_to_file",
];
const XML_CALL = new RegExp(`^[ \\t]*<(${XML_TOOLS.join("|")})>`, "m");
/** The parameters that hold a file's text, which may itself contain the parameter's closing tag. */
const FILE_TEXTS = ["content", "diff", "args"];

const TYPED_TAGS = ["task", "user_message", "feedback", "answer"];
/** Matches a result's heading, such as `[read_file for 'a.txt'] Result:`. A quoted command may span lines. */
const HEADING = /^\[(\w+)(?: [\s\S]*?)?\] Result:[ \n]?/;
/** Matches the results that report a failure. Neither agent sets an error flag on them. */
const FAILURE =
  /^(?:The user denied this operation|The tool execution failed|Unable to apply (?:all )?diff|<error(?:_details)?>|\{"status":"(?:error|denied)")/;

const textBlock = (text: string) => ({ type: "text", text });

export const blocksOf = ({ content }: JsonObject): Json[] =>
  typeof content === "string" ? [textBlock(content)] : asArray(content);

const textOfBlock = (block: Json | undefined) => asString(asObject(block).text) ?? "";

export const textIn = (message: JsonObject): string => blocksOf(message).map(textOfBlock).join("\n");

/** Returns the text that the user typed, if `text` has it in a tag. */
export function taggedPrompt(text: string): string | undefined {
  // Quoted files may contain these tags too, so a tag counts only at a line's start, near the top.
  const tag = TYPED_TAGS.find((name) => `\n${text.slice(0, 1000)}`.includes(`\n<${name}>`));
  return tag && inTag(text, tag);
}

/** Parses a call's parameters. Text that is not in a parameter's tags is returned as `unparsed`. */
function parametersIn(xml: string): JsonObject {
  const parameters = new Map<string, string>();
  let left = xml.trim();
  while (left) {
    const name = /^<(\w+)>/.exec(left)?.[1] ?? "";
    const end = FILE_TEXTS.includes(name) ? left.lastIndexOf(`</${name}>`) : left.indexOf(`</${name}>`);
    if (!name || end < 0 || parameters.has(name))
      return { ...Object.fromEntries(parameters), unparsed: left };
    const value = left.slice(name.length + 2, end);
    parameters.set(name, FILE_TEXTS.includes(name) ? value.replace(/^\r?\n/, "") : value.trim());
    left = left.slice(end + name.length + 3).trimStart();
  }
  return Object.fromEntries(parameters);
}

/** Splits a text block around the XML calls in it. A call's id is a hash of its text and time. */
function withXmlCalls(block: Json, time: Json | undefined): Json[] {
  const blocks: Json[] = [];
  let left = asObject(block).type === "text" ? textOfBlock(block) : "";
  for (let call = XML_CALL.exec(left); call; call = XML_CALL.exec(left)) {
    const [opening, name = ""] = call;
    const end = left.indexOf(`</${name}>`, call.index);
    if (end < 0) break;
    const before = left.slice(0, call.index).trim();
    const xml = left.slice(call.index + opening.length, end);
    if (before) blocks.push(textBlock(before));
    const id = `call_${digest(`${stringOf(time)} ${blocks.length} ${name} ${xml}`)}`;
    blocks.push({ type: "tool_use", id, name, input: parametersIn(xml) });
    left = left.slice(end + name.length + 3);
  }
  if (blocks.length === 0) return [block];
  return left.trim() ? [...blocks, textBlock(left.trim())] : blocks;
}

const isCall = (block: Json) => asObject(block).type === "tool_use";

function rewriteReply(line: JsonObject, memory: JsonObject): JsonObject {
  const given = blocksOf(line);
  const blocks = given.some(isCall) ? given : given.flatMap((block) => withXmlCalls(block, line.ts));
  const calls = blocks.filter(isCall).map(asObject);
  memory.unanswered = calls.map(({ id, name }) => ({ id, name }));
  return calls.length > 0 ? { ...line, content: blocks } : line;
}

/** Removes and returns the first unanswered call that `matches`. */
function takeCall(memory: JsonObject, matches: (call: JsonObject) => boolean): JsonObject | undefined {
  const calls = asArray(memory.unanswered).map(asObject);
  const call = calls.find(matches);
  memory.unanswered = calls.filter((each) => each !== call);
  return call;
}

/**
 * Puts a user message's results first. If the user typed something too, that becomes a second message, since
 * a message with results starts no turn. The results' headings are kept in `$headings`.
 */
function rewriteResults(line: JsonObject, memory: JsonObject): JsonObject[] {
  const results: JsonObject[] = [];
  const others: Json[] = [];
  const headings: string[] = [];
  let isChanged = false;
  const addResult = (result: JsonObject, call: JsonObject | undefined) => {
    const text = textIn(result);
    if (ASKING_TOOLS.includes(stringOf(call?.name)) && taggedPrompt(text) !== undefined) {
      results.push({ ...result, content: "" });
      others.push(...blocksOf(result));
    } else if (!result.is_error && FAILURE.test(text)) {
      results.push({ ...result, is_error: true });
      isChanged = true;
    } else results.push(result);
  };
  const blocks = blocksOf(line);
  for (let index = 0; index < blocks.length; index++) {
    const block = asObject(blocks[index]);
    if (block.type === "tool_result") {
      addResult(
        block,
        takeCall(memory, ({ id }) => id === block.tool_use_id),
      );
      continue;
    }
    const [heading, tool = ""] = HEADING.exec(textOfBlock(block)) ?? [];
    // A heading may shorten its tool's name, or name an MCP tool in another way.
    const call =
      heading &&
      (takeCall(memory, ({ name }) => stringOf(name).endsWith(tool)) ?? takeCall(memory, () => true));
    if (!call) {
      others.push(blocks[index] ?? null);
      continue;
    }
    let content = textOfBlock(block).slice(heading.length);
    // Older versions put the heading in a block of its own, and the output in the next.
    const next = textOfBlock(blocks[index + 1]);
    if (content === "" && next && !HEADING.test(next) && !next.startsWith("<environment_details>")) {
      content = next;
      index++;
    }
    headings.push(heading);
    addResult({ type: "tool_result", tool_use_id: call.id, content }, call);
  }
  if (results.length === 0) return [line];
  const answered = headings.length > 0 ? { ...line, $headings: headings } : line;
  if (others.some((block) => taggedPrompt(textOfBlock(block)) !== undefined))
    return [
      { ...answered, content: results },
      { ...line, content: others },
    ];
  return isChanged || headings.length > 0 ? [{ ...answered, content: [...results, ...others] }] : [line];
}

/** Returns the one or two messages that a line of the API history stands for. */
export function withToolBlocks(line: JsonObject, memory: JsonObject): JsonObject[] {
  if (line.role === "assistant") return [rewriteReply(line, memory)];
  return line.role === "user" ? rewriteResults(line, memory) : [line];
}
