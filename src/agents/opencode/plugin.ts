/**
 * The JavaScript source of the opencode plugin that forwards opencode's events to turnlog. It sends each
 * event with `tell`, a function that runs `turnlog --hook`, which the installer defines above this source.
 * The plugin has two entry points: opencode 1 calls `server`, and opencode 2 calls `setup`. Both report
 * events to turnlog under opencode 1's event names.
 */
export const PLUGIN = `function reporter(directory, parentOf) {
  const parents = new Map();
  const pending = new Set();

  async function rootOf(id) {
    // A session that cannot be looked up is taken for a root.
    if (!parents.has(id)) parents.set(id, await parentOf(id).catch(() => undefined));
    return parents.get(id) ? rootOf(parents.get(id)) : id;
  }

  function send(name, id, fields = () => ({})) {
    const sent = rootOf(id).then((root) => {
      const agent_id = root === id ? undefined : id;
      return tell(() => ({ hook_event_name: name, session_id: root, agent_id, cwd: directory, ...fields() }));
    });
    pending.add(sent);
    return sent.finally(() => pending.delete(sent));
  }

  return {
    parents,
    send,
    call: (name, id, tool_name, tool_use_id, tool_input) =>
      send(name, id, () => ({ tool_name, tool_use_id, tool_input })),
    // Gives what to add to the prompt, which is the outcome of the undo command or nothing.
    async prompt(id, text) {
      const reply = await send("chat.message", id, () => ({ prompt: text() }));
      return reply ? "\\n\\n" + reply.hookSpecificOutput.additionalContext : "";
    },
    // opencode does not wait for those who listen to its events, but it does wait for a plugin to close.
    close: async () => void (await Promise.all(pending)),
  };
}

async function server({ client, directory }) {
  const report = reporter(directory, async (id) => (await client.session.get({ path: { id } })).data?.parentID);
  const call = (name, { sessionID, tool, callID }, args) => report.call(name, sessionID, tool, callID, args);
  const typed = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);
  return {
    async "chat.message"({ sessionID }, { parts }) {
      const outcome = await report.prompt(sessionID, () => typed(parts).map(({ text }) => text).join("\\n"));
      if (outcome) typed(parts)[0].text += outcome;
    },
    "tool.execute.before": (event, { args }) => call("tool.execute.before", event, args),
    "tool.execute.after": (event) => call("tool.execute.after", event, event.args),
    async event({ event: { type, properties } }) {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info) report.parents.set(info.id, info.parentID);
      if (type === "session.idle") await report.send(type, sessionID);
      if (type === "message.part.updated" && part?.type === "tool" && part.state?.status === "error")
        await call("tool.error", part, part.state.input);
    },
    dispose: report.close,
  };
}

async function setup({ location, session, tool, event }) {
  // Late releases of version 1 call this too, without the hooks.
  if (!session?.hook || !tool?.hook) return;
  const report = reporter(location.directory, async (sessionID) => (await session.get({ sessionID })).parentID);
  const call = (name, { sessionID, tool, id, input }) => report.call(name, sessionID, tool, id, input);
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    prompt.text += await report.prompt(sessionID, () => prompt.text);
  });
  await tool.hook("execute.before", (each) => call("tool.execute.before", each));
  await tool.hook("execute.after", (each) => call(each.status === "error" ? "tool.error" : "tool.execute.after", each));

  const stop = new AbortController();
  const types = ["succeeded", "failed", "interrupted"].map((outcome) => "session.execution." + outcome);
  async function listen() {
    // One server has the sessions of every project, and each project has a plugin of its own.
    for await (const { type, data } of event.subscribe({ types, signal: stop.signal }))
      if (types.includes(type) && report.parents.has(data.sessionID)) report.send("session.idle", data.sessionID);
  }
  // Without these events, the next prompt ends the turn and the next sync imports it.
  listen().catch(() => {});
  return () => (stop.abort(), report.close());
}

export default { id: "turnlog", server, setup };
`;
