// OpenClaw may register a plugin several times in one process.
const sessions = new Map();

function call(event, id, fields) {
  const cwd = sessions.get(id)?.cwd ?? process.cwd();
  return callHook("openclaw", event, { session_id: id, cwd, ...fields });
}

export default {
  id: "ctx",
  name: "ctx",
  kind: "memory",
  register(api) {
    api.registerMemoryCapability({
      promptBuilder: () => ["Long-term memory is kept by ctx. Its skill and the fluffy-context tools reach it."],
    });

    // session_start does not fire in local runs, so the first prompt opens the session.
    api.on(
      "before_prompt_build",
      guarded(async (event, { sessionId, workspaceDir, runId }) => {
        const session = Object.assign(sessionIn(sessions, sessionId), { cwd: workspaceDir });
        const opening = await (session.opening ??= call("session-start", sessionId, { source: session.source }));
        const recalled = await call("user-prompt", sessionId, { prompt: event.prompt, prompt_id: runId });
        return { appendSystemContext: opening || undefined, prependContext: recalled || undefined };
      }),
    );

    api.on(
      "before_tool_call",
      guarded(async ({ toolName, params }, context) => {
        const id = context.sessionId ?? [...sessions.keys()].at(-1);
        const cwd = sessions.get(id)?.cwd ?? process.cwd();
        const fields = { session_id: id, cwd, tool_name: toolName, tool_input: params };
        const { deny, ask } = await hookReply("openclaw", "tool-call", fields);
        if (deny) return { block: true, blockReason: deny };
        // OpenClaw limits the length of a question.
        return ask && { requireApproval: { title: "ctx", description: ask.slice(0, 256), timeoutBehavior: "deny" } };
      }),
    );

    // after_tool_call only observes; middleware can add to what the model reads.
    api.registerAgentToolResultMiddleware(
      guarded(async ({ toolName, toolCallId, args, result, isError, cwd }, context) => {
        const exit = result.details?.exitCode;
        const id = context.sessionId ?? [...sessions.keys()].at(-1);
        const text = await call("tool-result", id, {
          cwd: sessions.get(id)?.cwd ?? cwd,
          tool_name: toolName,
          tool_input: args,
          tool_use_id: toolCallId,
          tool_output: textOf(result.content),
          failed: isError === true || (typeof exit === "number" && exit !== 0),
        });
        return text ? { result: { ...result, content: [...result.content, { type: "text", text }] } } : undefined;
      }),
      { runtimes: ["openclaw"] },
    );

    api.on(
      "after_compaction",
      guarded(async (_event, { sessionId }) => {
        Object.assign(sessionIn(sessions, sessionId), { source: "compact", opening: undefined });
      }),
    );

    api.on(
      "agent_end",
      guarded(async ({ messages }, { sessionId, runId }) => {
        const last = messages.at(-1);
        const answer = last?.role === "assistant" ? textOf(last.content) : undefined;
        await call("turn-end", sessionId, { prompt_id: runId, answer });
      }),
    );

    api.on(
      "session_end",
      guarded(async ({ sessionId }) => {
        await call("session-end", sessionId);
        sessions.delete(sessionId);
      }),
    );
  },
};
