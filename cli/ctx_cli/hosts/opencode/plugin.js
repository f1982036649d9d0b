export const FluffyContext = async ({ directory }) => {
  const sessions = new Map();
  const pending = new Set();

  const call = (event, id, fields) => {
    const answer = callHook("opencode", event, { session_id: id, cwd: directory, ...fields });
    pending.add(answer);
    return answer.finally(() => pending.delete(answer));
  };

  // Asked once and repeated in every request: OpenCode stores no system text, and its prompt cache stays warm.
  const opening = (id) => {
    const session = sessionIn(sessions, id);
    return (session.opening ??= call("session-start", id, { source: session.source }));
  };

  return {
    "experimental.chat.system.transform": guarded(async ({ sessionID }, output) => {
      const text = sessionID && (await opening(sessionID));
      // Some model servers take only one system message.
      if (text) output.system.push([output.system.pop(), text].filter(Boolean).join("\n\n"));
    }),

    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      await opening(sessionID);
      Object.assign(sessionIn(sessions, sessionID), { promptId: message.id, answer: undefined });
      const text = await call("user-prompt", sessionID, { prompt: textOf(parts), prompt_id: message.id });
      if (!text) return;
      // Parts are ordered by id, so this one sorts straight after the user's last.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}ctx`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    }),

    // Throwing is how a plugin refuses a call, so this one is not wrapped.
    "tool.execute.before": async (input, output) => {
      const fields = { session_id: input?.sessionID, tool_name: input?.tool, tool_input: output?.args };
      const { deny } = await hookReply("opencode", "tool-call", { cwd: directory, ...fields });
      if (deny) throw new Error(deny);
    },

    "tool.execute.after": guarded(async ({ tool, sessionID, callID, args }, output) => {
      const exit = output.metadata?.exit;
      const text = await call("tool-result", sessionID, {
        tool_name: tool,
        tool_input: args,
        tool_use_id: callID,
        tool_output: textOf(output.content ?? output.output),
        failed: output.isError === true || (typeof exit === "number" && exit !== 0),
      });
      if (!text) return;
      if (Array.isArray(output.content)) output.content.push({ type: "text", text });
      else output.output = `${output.output ?? ""}\n\n${text}`;
    }),

    "experimental.text.complete": guarded(async ({ sessionID }, { text }) => {
      sessionIn(sessions, sessionID).answer = text;
    }),

    event: guarded(async ({ event }) => {
      const id = event.properties?.sessionID;
      if (!sessions.has(id)) return;
      const session = sessions.get(id);
      if (event.type === "session.compacted") {
        Object.assign(session, { source: "compact", opening: undefined, answer: undefined });
      } else if (event.type === "session.idle") {
        await call("turn-end", id, { prompt_id: session.promptId, answer: session.answer });
      } else if (event.type === "session.deleted") {
        sessions.delete(id);
        await call("session-end", id);
      }
    }),

    dispose: guarded(async () => {
      await Promise.all(pending);
      await Promise.all([...sessions.keys()].map((id) => call("session-end", id)));
    }),
  };
};
