"""Cut the output of a tool that can be run again to what identifies it and what went wrong.

A file, a listing or a log is most of a transcript's bytes, and goes stale. So of a long output only the
first and last lines are kept, with the lines that report an error or a commit. What another agent, a person,
the web or an MCP server answered cannot be had again, and is not cut here.

Cuts fall between lines, and a line is shortened only after it has been scrubbed, so no cut leaves a part of
a secret that the rules would not recognise.
"""

import re

from ctx_runtime.model.turn import RawTurn
from ctx_runtime.text.secrets import may_span_lines, scrub
from ctx_runtime.text.signatures import error_lines
from ctx_runtime.text.tool_names import is_file_tool, is_shell_tool

GAP = "[…]"
# No output is longer than this after the cut.
CUT_CHARS = 1600

_LOG_FILE = re.compile(r"\.(?:log|out|err|output)\b|\blogs?/")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
# What `git commit`, `revert` and `cherry-pick` print for a new commit.
NEW_COMMIT = re.compile(r"^\[[^\n\]]{1,200} ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)

_WHOLE_CHARS, _WHOLE_FAILURE_CHARS = 240, 600
_END_CHARS, _FAILURE_END_CHARS = 70, 200
_LINE_CHARS, _END_LINE_CHARS = 240, 120
_SCRUBBED_LINE_CHARS = _LINE_CHARS + 1000


def can_be_had_again(turn: RawTurn) -> bool:
    return is_file_tool(turn.tool) or is_shell_tool(turn.tool)


def essentials(turn: RawTurn, text: str) -> str:
    """The scrubbed part of a call's output that is worth keeping. Its own result comes back unchanged."""
    failed = turn.outcome == "failed"
    if len(text) <= (_WHOLE_FAILURE_CHARS if failed else _WHOLE_CHARS) or (
        len(text) <= CUT_CHARS and GAP in text
    ):
        return scrub(text)
    if is_file_tool(turn.tool) and not failed:
        if not _LOG_FILE.search(turn.call.partition("\n")[0]):
            return GAP
        text = _LINE_NUMBER.sub("", text)
    lines = (scrub(text) if may_span_lines(text) else text).splitlines()
    room = _FAILURE_END_CHARS if failed else _END_CHARS
    # The most telling first, since the rest is dropped when there is no room.
    commits = [n for n, line in enumerate(lines) if line.startswith("[") and NEW_COMMIT.match(line)]
    telling = [*commits[:5], *_from_both_ends(error_lines(lines))]
    ends = [*_within(lines, range(len(lines)), room), *_within(lines, range(len(lines))[::-1], room)]
    limits = dict.fromkeys(telling, _LINE_CHARS) | {
        n: max(room, _END_LINE_CHARS) for n in ends if n not in telling
    }
    return _excerpt(lines, limits)


def _from_both_ends(errors: list[list[int]]) -> list[int]:
    """A compiler's first error causes the rest, and a program's last one ended it."""
    order = sorted(range(len(errors)), key=lambda n: min(n, len(errors) - 1 - n))
    return [number for n in order[:10] for number in errors[n]]


def _within(lines: list[str], numbers: range, room: int) -> list[int]:
    """The first of these lines that is not blank, and those after it that fit."""
    chosen: list[int] = []
    for number in numbers:
        room -= len(lines[number]) + 1
        if chosen and room < 0:
            break
        chosen += [number] * bool(lines[number].strip())
    return chosen


def _excerpt(lines: list[str], limits: dict[int, int]) -> str:
    chosen, room = [], CUT_CHARS - 100
    for number, limit in limits.items():
        if (size := min(len(lines[number]), limit) + 2 * len(GAP) + 2) <= room:
            chosen.append(number)
            room -= size
    kept, previous = [], -1
    for number in sorted(chosen):
        if any(map(str.strip, lines[previous + 1 : number])):
            kept.append(GAP)
        line, limit, previous = lines[number], limits[number], number
        kept.append(line if len(line) <= limit else scrub(line[:_SCRUBBED_LINE_CHARS])[:limit] + GAP)
    if previous < len(lines) - 1:
        kept.append(GAP)
    return scrub("\n".join(kept))
