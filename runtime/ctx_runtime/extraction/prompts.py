"""Build the transcript that the model reads, and parse its answer, which is untrusted."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from attrs import frozen

from ctx_runtime.model.convert import Json, Malformed, from_json
from ctx_runtime.model.turn import Turn

_TOOL_CHARS = 700
_MOST_TURNS = 200
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_OPENING = re.compile(r"^[ \t]*[\[{]|\{", re.MULTILINE)
_OPENINGS_TRIED = 20
T = TypeVar("T")


class BadAnswer(Exception):
    """The answer cannot be used. The message is stored, so it never quotes the answer."""


@frozen
class Question:
    instructions: str
    text: str
    # Of the answer: an object with one key, which holds a list.
    schema: Json


def object_of(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def list_of(item: Json, most: int, least: int = 0) -> Json:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def window(turns: Iterable[Turn], budget: int) -> list[Turn]:
    """The leading turns that fit in one call, and at least one."""
    taken: list[Turn] = []
    room = budget
    for turn in turns:
        room -= len(shown(turn, budget)) + 40
        if taken and (room < 0 or len(taken) == _MOST_TURNS):
            # A request is better read with what came of it.
            asked = max((place for place, t in enumerate(taken) if t.role == "user"), default=0)
            return taken[:asked] if turn.role != "user" and asked > len(taken) // 2 else taken
        taken.append(turn)
    return taken


def shown(turn: Turn, budget: int) -> str:
    """The turn's text for the model, cut to its two ends if it is too long."""
    text, most = turn.searched, min(budget, _TOOL_CHARS) if turn.role == "tool" else budget
    half = max(most // 2, 1)
    return text if len(text) <= most else f"{text[:half]} … {text[-half:]}"


def transcript(said: Sequence[tuple[str, str]]) -> str:
    """Format (speaker, text) pairs as JSON lines, so that no text can pose as another turn."""
    rows = ({"turn": number, "from": who, "text": text} for number, (who, text) in enumerate(said, 1))
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


def speaker_of(turn: Turn) -> str:
    return turn.role if turn.outcome == "ok" else f"{turn.role} ({turn.outcome})"


def items_in(answer: str, key: str) -> list[object]:
    """Find the list under `key` in an answer. Raises BadAnswer.

    Models wrap their JSON in reasoning, code fences and chat, or leave out the outer object.
    """
    answer = _THINKING.sub("", answer)
    if not answer.strip():
        raise BadAnswer("the model's answer was empty")
    start, found = 0, None
    for _ in range(_OPENINGS_TRIED):
        if not (opening := _OPENING.search(answer, start)):
            break
        try:
            found = json.JSONDecoder(strict=False).raw_decode(answer, opening.end() - 1)[0]
            break
        except (ValueError, RecursionError):
            start = opening.end()
    items = found.get(key) if isinstance(found, dict) else found
    # A list that follows a broken opening is only a piece of the answer.
    if not isinstance(items, list) or (start and isinstance(found, list)):
        raise BadAnswer(f"the model's answer was not JSON with a list of {key}, or was cut short")
    return items


def valid_items(items: Iterable[object], cls: type[T]) -> Iterator[T]:
    """Convert each item of an answer to `cls`, skipping those that do not have its shape."""
    for item in items:
        with suppress(Malformed):
            yield from_json(item, cls)
