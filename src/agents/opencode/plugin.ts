/** The plugin that passes opencode's events on. `tell` comes from the relay that is installed above it. */
export const PLUGIN = `export const turnlog = async ({ client, directory }) => {
  const parents = new Map();

  async function rootOf(id) {
    if (!parents.has(id)) {
      // A session that cannot be looked up is taken for a root.
      const lookUp = async () => (await client.session.get({ path: { id } })).data?.parentID;
      parents.set(id, await lookUp().catch(() => undefined));
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id;
  }

  async function send(name, id, fields = () => ({})) {
    const root = await rootOf(id);
    const agent_id = root === id ? undefined : id;
    return tell(() => ({ hook_event_name: name, session_id: root, agent_id, cwd: directory, ...fields() }));
  }

  const sendCall = (name, { sessionID, tool, callID }, args) =>
    send(name, sessionID, () => ({ tool_name: tool, tool_use_id: callID, tool_input: args }));
  const typed = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);

  return {
    async "chat.message"({ sessionID }, { parts }) {
      const prompt = () => typed(parts).map(({ text }) => text).join("\\n");
      const reply = await send("chat.message", sessionID, () => ({ prompt: prompt() }));
      if (reply) typed(parts)[0].text += "\\n\\n" + reply.hookSpecificOutput.additionalContext;
    },
    "tool.execute.before": (call, { args }) => sendCall("tool.execute.before", call, args),
    "tool.execute.after": (call) => sendCall("tool.execute.after", call, call.args),
    async event({ event: { type, properties } }) {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info) parents.set(info.id, info.parentID);
      if (type === "session.idle") await send(type, sessionID);
      if (type === "message.part.updated" && part?.type === "tool" && part.state?.status === "error")
        await sendCall("tool.error", part, part.state.input);
    },
  };
};
`;
