"""The three model protocols: where each keeps what was said, and where text can be added.

A request is read leniently. Whatever is not understood is left as it is, for the provider to judge.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from attrs import Factory, define, frozen

from ctx_ipc.host_event import object_of, text_of, typed_part
from ctx_ipc.host_variables import NOTICE_OPENINGS, NOTICE_TAGS
from ctx_runtime.model.convert import Json
from ctx_runtime.text.shell_commands import command_of, programs

# A heading that stands before the tag around an instruction file.
_FILE_HEADING = re.compile(r"\A\s*# AGENTS\.md instructions[^\n]*\s*(?=<)")
_EXIT_CODE = re.compile(
    r"""(?:exit(?:ed)?(?: with)?[ _]?(?:code|status)|returncode)["':= ]{1,4}(-?\d+)""", re.I
)
_ERROR = re.compile(
    r"""\A\W{0,3}(?:error|fatal|failed|[a-z.]{1,60}(?:error|exception))\b(?!"\s*:\s*(?:null|false|""))"""
    r"""|^Traceback \(most recent call last\)|"status"\s*:\s*"(?:error|failed)"|"is_?error"\s*:\s*true""",
    re.I | re.M,
)
_READING_TOOL = re.compile(r"read|view|grep|search|fetch", re.I)
_INSPECTED_CHARS = 500


@frozen
class Slot:
    """A place in the request whose value is a string, a list of blocks, or absent."""

    holder: Json
    key: str
    block_type: str = "text"

    @property
    def texts(self) -> list[str]:
        return [holder[key] for holder, key in self._places()]

    def append(self, text: str) -> None:
        """Extend existing text, since hosts switch between string and block to move cache breakpoints."""
        places = self._places()
        if typed := [(holder, key) for holder, key in places if _typed(holder[key])] or places:
            holder, key = typed[-1]
            holder[key] = f"{holder[key]}\n\n{text}" if holder[key] else text
        elif isinstance(blocks := self.holder.get(self.key), list):
            blocks.append({"type": self.block_type, "text": text})
        elif blocks is None:
            self.holder[self.key] = text

    def _places(self) -> list[tuple[Json, str]]:
        value = self.holder.get(self.key)
        if isinstance(value, str):
            return [(self.holder, self.key)]
        return [(block, "text") for block in _objects(value) if isinstance(block.get("text"), str)]


@frozen
class Prompt:
    slot: Slot
    text: str
    # What a person wrote of it. A host's own message is an entry too, since it may open a conversation.
    typed: str


@frozen
class ToolResult:
    slot: Slot
    call_id: str
    name: object
    arguments: object
    # None where the protocol, or the host, does not say.
    is_error: object = None

    @property
    def output(self) -> str:
        return text_of(self.slot.holder.get(self.slot.key))

    @property
    def failed(self) -> bool:
        if self.is_error is not None:
            return self.is_error is True
        ends = f"{self.output[:_INSPECTED_CHARS]}\n{self.output[-_INSPECTED_CHARS:]}"
        arguments = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        run, code, error = programs(command_of(arguments)), _EXIT_CODE.search(ends), _ERROR.search(ends)
        only_reads = all(run.values()) if run else _READING_TOOL.search(str(self.name)) is not None
        if code and (run or not only_reads):
            return code[1] != "0"
        # A file may have any error in it. A tool that could not read one begins with the bare word.
        return error is not None and (not only_reads or error[0].lower().lstrip('{["< ') == "error")


Entry = Prompt | ToolResult


@define
class Transcript:
    add_to_system: Callable[[str], None]
    # Everything but tool results and the model's own words, the system prompt first.
    system_texts: list[str] = Factory(list)
    user_texts: list[str] = Factory(list)
    entries: list[Entry] = Factory(list)
    # How many of the entries the model has answered. The rest are new.
    answered: int = 0
    _calls: dict[str, tuple[object, object]] = Factory(dict)

    def user(self, slot: Slot) -> None:
        self.user_texts += (texts := slot.texts)
        if parts := list(filter(None, map(_typed, texts))):
            typed = (part for part in parts if typed_part(part, (), NOTICE_OPENINGS))
            self.entries.append(Prompt(slot, "\n".join(parts), "\n".join(typed)))

    def assistant(self) -> None:
        self.answered = len(self.entries)

    def call(self, call_id: object, name: object, arguments: object) -> None:
        self._calls[str(call_id)] = name, arguments

    def result(self, slot: Slot, call_id: object, is_error: object = None) -> None:
        name, arguments = self._calls.get(str(call_id), (None, None))
        self.entries.append(ToolResult(slot, str(call_id), name, arguments, is_error))


@frozen
class Reply:
    """What one event of a stream, or a whole response, adds to the answer."""

    text: str = ""
    calls_tool: bool = False
    # By which a later request can continue this one without repeating it.
    response_id: object = None


@frozen
class Dialect:
    read: Callable[[Json], Transcript]
    reply: Callable[[Json], Reply]


def _read_chat(body: Json) -> Transcript:
    messages = list(_objects(body.get("messages")))

    def add_to_system(text: str) -> None:
        if messages and messages[0].get("role") in ("system", "developer"):
            Slot(messages[0], "content").append(text)
        else:
            body["messages"].insert(0, {"role": "system", "content": text})

    transcript = Transcript(add_to_system)
    for message in messages:
        role, slot = message.get("role"), Slot(message, "content")
        if role == "user":
            transcript.user(slot)
        elif role in ("tool", "function"):
            transcript.result(slot, message.get("tool_call_id"))
        elif role == "assistant":
            transcript.assistant()
            for call in _objects(message.get("tool_calls")):
                function = object_of(call.get("function") or call.get("custom"))
                transcript.call(call.get("id"), function.get("name"), function.get("arguments"))
        else:
            transcript.system_texts += slot.texts
    return transcript


def _chat_reply(event: Json) -> Reply:
    first = next((choice for choice in _objects(event.get("choices")) if not choice.get("index")), {})
    message = object_of(first.get("delta") or first.get("message"))
    return Reply(text_of(message.get("content")), bool(message.get("tool_calls")))


def _read_responses(body: Json) -> Transcript:
    instructions = Slot(body, "instructions")
    transcript = Transcript(instructions.append, instructions.texts)
    if isinstance(body.get("input"), str):
        transcript.user(Slot(body, "input"))
    for item in _objects(body.get("input")):
        role, kind = item.get("role"), str(item.get("type"))
        if role == "user":
            transcript.user(Slot(item, "content", "input_text"))
        elif role in ("system", "developer"):
            transcript.system_texts += Slot(item, "content").texts
        elif kind in ("function_call_output", "custom_tool_call_output", "local_shell_call_output"):
            transcript.result(Slot(item, "output", "input_text"), item.get("call_id"))
        elif role == "assistant" or kind.endswith("_call"):
            transcript.assistant()
            transcript.call(item.get("call_id"), item.get("name"), item.get("arguments") or item.get("input"))
    return transcript


def _responses_reply(event: Json) -> Reply:
    if "type" in event:
        # The last event repeats every item, and so is not read.
        items, response = [object_of(event.get("item"))], object_of(event.get("response"))
        if event["type"] != "response.output_item.done":
            return Reply(response_id=response.get("id"))
    else:
        items, response = list(_objects(event.get("output"))), event
    return Reply(
        "".join(text_of(item.get("content")) for item in items if item.get("type") == "message"),
        any("call_id" in item for item in items),
        response.get("id"),
    )


def _read_anthropic(body: Json) -> Transcript:
    system = Slot(body, "system")
    transcript = Transcript(system.append, system.texts)
    for message in _objects(body.get("messages")):
        role, slot, blocks = message.get("role"), Slot(message, "content"), _objects(message.get("content"))
        if role == "assistant":
            transcript.assistant()
            for block in blocks:
                if block.get("type") == "tool_use":
                    transcript.call(block.get("id"), block.get("name"), block.get("input"))
        elif role == "user":
            for block in blocks:
                if block.get("type") == "tool_result":
                    transcript.result(Slot(block, "content"), block.get("tool_use_id"), block.get("is_error"))
            transcript.user(slot)
        else:
            transcript.system_texts += slot.texts
    return transcript


def _anthropic_reply(event: Json) -> Reply:
    delta = object_of(event.get("delta"))
    blocks = [delta, *_objects(event.get("content"))]
    text = "".join(text_of(block.get("text")) for block in blocks)
    return Reply(text, "tool_use" in (delta.get("stop_reason"), event.get("stop_reason")))


# By the path after /v1.
DIALECTS = {
    "/chat/completions": Dialect(_read_chat, _chat_reply),
    "/responses": Dialect(_read_responses, _responses_reply),
    "/messages": Dialect(_read_anthropic, _anthropic_reply),
}


def _typed(text: str) -> str:
    """The text without the tagged notes that a host puts before it."""
    return typed_part(_FILE_HEADING.sub("", text), NOTICE_TAGS).strip()


def _objects(value: Any) -> Iterator[Json]:
    return (item for item in value if isinstance(item, dict)) if isinstance(value, list) else iter(())
