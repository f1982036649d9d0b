"""One adapter for each host: from its payload to the neutral event, and from text to the reply it reads."""

from __future__ import annotations

import os

from ctx_ipc.host_event import (
    COMPACT,
    END,
    EVENTS,
    PROMPT,
    START,
    TOOL,
    TURN_END,
    HookEvent,
    object_of,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctx_ipc.host_event import Payload

# What hosts call each event, in lower case and without separators.
_HOST_NAMES = {
    START: ("onsessionstart",),
    PROMPT: ("userpromptsubmit", "beforeagent", "beforesubmitprompt", "prellmcall"),
    TOOL: ("posttooluse", "posttoolusefailure", "aftertool", "posttoolcall"),
    COMPACT: ("precompress",),
    TURN_END: ("stop", "afteragent", "afteragentresponse", "postllmcall"),
    END: ("onsessionfinalize",),
}
_TRANSCRIPT_TAIL = 4 << 20


class Adapter:
    """The shape that Claude Code set, and Qoder and QoderWork follow."""

    # What the host calls the events at which it takes text.
    injects = ((START, "SessionStart"), (PROMPT, "UserPromptSubmit"), (TOOL, "PostToolUse"))

    def __init__(self, name: str, project_file: str | None = None) -> None:
        """`project_file` is where a project's hooks for this host are installed."""
        self.name = name
        self.project_file = project_file

    def read(self, event: str, payload: Payload) -> HookEvent | None:
        """None if this call is to be passed over."""
        session = payload.get("session_id") or payload.get("sessionId")
        return HookEvent(event, session, payload.get("cwd"), **self.fields(event, payload))

    def fields(self, event: str, payload: Payload) -> Payload:
        failed = payload.get("hook_event_name") == "PostToolUseFailure" or bool(payload.get("error"))
        ids = map(payload.get, ("prompt_id", "turn_id", "event_id", "eventId"))
        return {
            "source": payload.get("source"),
            "prompt": payload.get("prompt"),
            "promptId": next(filter(None, ids), None),
            "answer": payload.get("last_assistant_message"),
            "toolName": payload.get("tool_name"),
            "toolUseId": payload.get("tool_use_id"),
            "toolInput": payload.get("tool_input"),
            "toolOutput": text_of(payload.get("error") or payload.get("tool_response")),
            "failed": failed and not payload.get("is_interrupt"),
            "transcriptPath": payload.get("transcript_path"),
        }

    def reply(self, event: str | None, payload: Payload, text: str) -> Payload:
        host_event = next((theirs for ours, theirs in self.injects if ours == event), None)
        if not (text and host_event):
            return {}
        if event == TOOL and payload.get("hook_event_name") == "PostToolUseFailure":
            host_event = "PostToolUseFailure"
        return {"hookSpecificOutput": {"hookEventName": host_event, "additionalContext": text}}


class ClaudeCode(Adapter):
    def read(self, event: str, payload: Payload) -> HookEvent | None:
        # Cursor runs Claude Code's hooks as well as its own.
        return None if "cursor_version" in payload else super().read(event, payload)


class Codex(Adapter):
    def fields(self, event: str, payload: Payload) -> Payload:
        fields = super().fields(event, payload)
        response = payload.get("tool_response")
        if isinstance(response, dict):
            fields["failed"] = response.get("isError")
        elif event == TOOL:
            fields["failed"] = self._exit_code(payload)
        return fields

    def _exit_code(self, payload: Payload) -> object:
        """Only the transcript has it."""
        call = payload.get("tool_use_id")
        _, tail = _tail(payload.get("transcript_path"))
        end = len(tail)
        while isinstance(call, str) and (at := tail.rfind(f'"{call}"'.encode(errors="replace"), 0, end)) >= 0:
            end = tail.rfind(b"\n", 0, at) + 1
            line = tail[end:].partition(b"\n")[0].decode(errors="replace")
            item = object_of(object_of(object_of(line).get("payload")).get("item"))
            if item.get("id") == call:
                return item.get("exit_code") or item.get("status") == "failed"
        return None


class Qwen(Adapter):
    def fields(self, event: str, payload: Payload) -> Payload:
        fields = super().fields(event, payload)
        response = object_of(payload.get("tool_response"))
        report = fields["toolOutput"] if payload.get("error") else text_of(response.get("llmContent"))
        output, exited_badly = _shell_report(report)
        is_shell = fields["toolName"] == "run_shell_command" and not payload.get("is_interrupt")
        failed = fields["failed"] or response.get("error") or (is_shell and exited_badly)
        return fields | {"toolOutput": output, "failed": failed}


class Gemini(Qwen):
    injects = ((START, "SessionStart"), (PROMPT, "BeforeAgent"), (TOOL, "AfterTool"))

    def read(self, event: str, payload: Payload) -> HookEvent | None:
        # It fires before every request to the model, so the transcript must say when it really compressed.
        if event == COMPACT and payload.get("trigger") != "manual":
            return None
        return super().read(event, payload)

    def fields(self, event: str, payload: Payload) -> Payload:
        prompt = text_of(payload.get("prompt"))
        while prompt.startswith("<hook_context>") and "</hook_context>" in prompt:
            prompt = prompt.partition("</hook_context>")[2].lstrip()
        offset, tail = _tail(payload.get("transcript_path"))
        summary = tail.rfind(b"<state_snapshot>")
        return super().fields(event, payload) | {
            "prompt": prompt,
            "answer": payload.get("prompt_response"),
            "compactionMark": str(offset + summary) if summary >= 0 else None,
        }


class Cursor(Adapter):
    def read(self, event: str, payload: Payload) -> HookEvent | None:
        # A user's hooks run in ~/.cursor, so the working directory says nothing.
        roots = payload.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
        if os.name == "nt" and isinstance(root, str) and root[2:3] == ":":
            root = root.removeprefix("/")
        output = object_of(payload.get("tool_output"))
        error = payload.get("error_message")
        failed = error or output.get("exitCode") or output.get("exit_code")
        fields = self.fields(event, payload) | {
            "promptId": payload.get("generation_id"),
            "answer": payload.get("text"),
            "toolOutput": text_of(error or output) or payload.get("tool_output"),
            "failed": failed and not payload.get("is_interrupt"),
        }
        return HookEvent(event, payload.get("conversation_id") or payload.get("session_id"), root, **fields)

    def reply(self, event: str | None, payload: Payload, text: str) -> Payload:
        reply: Payload = {"continue": True} if event == PROMPT else {}
        return reply | {"additional_context": text} if text else reply


class Plugin(Adapter):
    """Our own plugins send what is nearly the neutral event."""

    def fields(self, event: str, payload: Payload) -> Payload:
        return super().fields(event, payload) | {
            "answer": payload.get("answer"),
            "toolOutput": text_of(payload.get("tool_output")),
            "failed": payload.get("failed"),
        }

    def reply(self, event: str | None, payload: Payload, text: str) -> Payload:
        return {"context": text} if text else {}


class Hermes(Plugin):
    """Besides our plugin, Hermes' own shell hooks, which have `extra` and take text only with a prompt."""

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
            "unheard": event == TOOL,
        }


ADAPTERS = {
    adapter.name: adapter
    for adapter in (
        ClaudeCode("claude-code", ".claude/settings.json"),
        Codex("codex", ".codex/hooks.json"),
        Gemini("gemini", ".gemini/settings.json"),
        Qwen("qwen", ".qwen/settings.json"),
        Adapter("qoder", ".qoder/settings.json"),
        Adapter("qoderwork"),
        Cursor("cursor", ".cursor/hooks.json"),
        Plugin("opencode", ".opencode/plugins/ctx.js"),
        Hermes("hermes"),
        Plugin("openclaw"),
    )
}


def adapter_for(host: str) -> Adapter | None:
    short = host.lower().removesuffix("-code").removesuffix("-cli")
    return ADAPTERS.get(short) or ADAPTERS.get(f"{short}-code")


def event_named(name: str) -> str | None:
    bare = name.lower().replace("-", "").replace("_", "")
    return next((event for event in EVENTS if bare in (event.replace("-", ""), *_HOST_NAMES[event])), None)


def _shell_report(report: str) -> tuple[str, bool]:
    """Gemini and Qwen wrap what a command printed in lines of their own, and one has its exit code."""
    own = ("Command: ", "Directory: ", "Exit Code: ", "Signal: ", "Process Group PGID: ", "Error: (none)")
    lines = report.replace("<untrusted_context>", "").replace("</untrusted_context>", "").strip().split("\n")
    codes = [line.removeprefix("Exit Code: ") for line in lines[-4:] if line.startswith("Exit Code: ")]
    output = "\n".join([line for line in lines if not line.startswith(own)]).removeprefix("Output: ")
    return output, bool(codes) and codes[-1].isdigit() and codes[-1] != "0"


def _tail(path: object) -> tuple[int, bytes]:
    """The end of a transcript, and where that begins. There may be no file yet."""
    try:
        if not (isinstance(path, str) and os.path.isfile(path)):
            return 0, b""
        with open(path, "rb") as file:
            return file.seek(max(os.path.getsize(path) - _TRANSCRIPT_TAIL, 0)), file.read(_TRANSCRIPT_TAIL)
    except OSError:
        return 0, b""
