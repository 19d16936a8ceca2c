/**
 * The JavaScript source of the opencode plugin that forwards opencode's events to turnlog. It sends each
 * event with `tell`, a function that runs `turnlog --hook`, which the installer defines above this source.
 * The plugin has two entry points: opencode 1 calls `server`, and opencode 2 calls `setup`. Both report
 * events to turnlog under opencode 1's event names.
 */
export const PLUGIN = `function reporter(directory, parentOf, notify = () => {}) {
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

  // Gives the text of a reply, and shows the user a line about recall. opencode stores the text with its message.
  function added(reply) {
    const text = reply?.hookSpecificOutput.additionalContext;
    if (text?.startsWith("<turnlog_recall>")) notify(reply.systemMessage);
    return text ? "\\n\\n" + text : "";
  }

  return {
    parents,
    send,
    // Gives what to add to the tool's result, which is a recalled fix or nothing.
    call: (name, id, tool_name, tool_use_id, tool_input, result) =>
      send(name, id, () => ({ tool_name, tool_use_id, tool_input, ...(RECALL && tool_input?.command && result?.()) })).then(added),
    // Gives what to add to the prompt, which is the outcome of the undo command, recall, or nothing.
    prompt: (id, text) => send("chat.message", id, () => ({ prompt: text() })).then(added),
    // opencode does not wait for those who listen to its events, but it does wait for a plugin to close.
    close: async () => void (await Promise.all(pending)),
  };
}

async function server({ client, directory }) {
  // Without a terminal there is nowhere to show a toast.
  const toast = (message) => client.tui?.showToast({ body: { message, variant: "info" } }).catch(() => {});
  const report = reporter(directory, async (id) => (await client.session.get({ path: { id } })).data?.parentID, toast);
  const call = (name, { sessionID, tool, callID }, args, result) => report.call(name, sessionID, tool, callID, args, result);
  const typed = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);
  return {
    async "chat.message"({ sessionID }, { parts }) {
      const outcome = await report.prompt(sessionID, () => typed(parts).map(({ text }) => text).join("\\n"));
      if (outcome && typed(parts)[0]) typed(parts)[0].text += outcome;
    },
    "tool.execute.before": async (event, { args }) => void (await call("tool.execute.before", event, args)),
    async "tool.execute.after"(event, result) {
      const describe = () => ({ tool_output: result?.output, exit_code: result?.metadata?.exit });
      const fix = await call("tool.execute.after", event, event.args, describe);
      if (fix) result.output += fix;
    },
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
  const call = (name, { sessionID, tool, id, input }, result) => report.call(name, sessionID, tool, id, input, result);
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    prompt.text += await report.prompt(sessionID, () => prompt.text);
  });
  await tool.hook("execute.before", async (each) => void (await call("tool.execute.before", each)));
  await tool.hook("execute.after", async (each) => {
    const { result } = each;
    const parts = () => (typeof result?.content === "string" ? [{ type: "text", text: result.content }] : (result?.content ?? []));
    const describe = () => ({ tool_output: parts().map(({ text }) => text).join("\\n"), exit_code: result?.metadata?.exit });
    const fix = await call(each.status === "error" ? "tool.error" : "tool.execute.after", each, describe);
    if (fix) result.content = [...parts(), { type: "text", text: fix }];
  });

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
