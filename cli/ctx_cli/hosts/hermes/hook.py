"""The calls that `plugin.py` makes, and those of Hermes's own shell hooks if a user sets them up."""

from ctx_cli.hosts.hooks.adapters import PluginAdapter
from ctx_ipc.host_event import (
    END,
    PROMPT,
    START,
    TOOL,
    TOOL_CALL,
    TURN_END,
    HookEvent,
    Payload,
    object_of,
    text_of,
)

_EVENTS = {
    "on_session_start": START,
    "pre_llm_call": PROMPT,
    "post_tool_call": TOOL,
    "post_llm_call": TURN_END,
    "on_session_finalize": END,
    "pre_tool_call": TOOL_CALL,
}


class HermesAdapter(PluginAdapter):
    """A shell hook's payload has `extra`. Such a hook can add text only to a prompt."""

    before_tool = ("deny", "ask")
    notice_openings = (
        "[IMPORTANT: Background process ",
        "[ASYNC DELEGATION ",
        "[System: ",
        "[CONTEXT COMPACTION",
        "[CONTEXT SUMMARY]",
        "[Your active task list was preserved across context compression]",
        "You've reached the maximum number of tool-calling iterations allowed.",
    )

    def decision(self, action: str, reason: str) -> Payload:
        # The plugin reads the first key, and Hermes the others from a shell hook, which cannot ask.
        return super().decision(action, reason) | {"action": "block", "message": reason}

    def read(self, event: str, payload: Payload) -> HookEvent | None:
        return None if event == START and "extra" in payload else super().read(event, payload)

    def fields(self, event: str, payload: Payload) -> Payload:
        fields = super().fields(event, payload)
        if not (extra := object_of(payload.get("extra"))):
            return fields
        result = object_of(extra.get("result"))
        return fields | {
            "alsoStarts": event == PROMPT and extra.get("is_first_turn"),
            "prompt": text_of(extra.get("user_message")),
            "promptId": extra.get("turn_id"),
            "answer": extra.get("assistant_response"),
            "toolUseId": extra.get("tool_call_id"),
            "toolOutput": text_of(result or extra.get("result")),
            "failed": result.get("exit_code") or result.get("error") or extra.get("status") == "error",
            "unheard": event in (TOOL_CALL, TOOL),
        }


ADAPTER = HermesAdapter("hermes", events=_EVENTS)
