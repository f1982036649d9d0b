"""The commands that failed in a conversation, and what made each error go away.

An error counts as ended only if the same command was run again and passed. What ended it is what was changed
between the last run that had the error and the first that did not. That is an order of events and no proof
of cause, so it is always given as history.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import frozen

from ctx_runtime.model.turn import Turn
from ctx_runtime.text.shell_commands import programs
from ctx_runtime.text.shell_syntax import simple_commands
from ctx_runtime.text.signatures import Signature
from ctx_runtime.text.tool_errors import tool_errors
from ctx_runtime.text.tool_names import is_editing_tool, is_shell_tool

# How many edits and commands may lie between a failure and the run that passes. Beyond that, too much has
# changed to say what helped.
MOST_STEPS = 40

_REFUSED = re.compile(r"doesn't want to proceed|requires? approval|rejected by (?:the )?user")
_FAILED_TOTAL = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|\bFAILED\b")
_CHANGES_STATE = re.compile(
    r"^(?:mkdir|rm|cp|mv|ln|touch|chmod|chown|export|unset|source|p?kill|sed -i|patch) "
    r"|\bgit (?:checkout|switch|restore|reset|stash|pull|rebase|merge|apply|revert|submodule|config|clean)\b"
    r"| (?:(?:un|re)?install|add|sync|upgrade|update|tidy|migrate|generate|(?:re)?start|up|clean|venv)(?!\S)"
)
# What does not alter the thing that a command runs: where its output goes, options and variables.
_OUTPUT = re.compile(r"\| *(?:head|tail|grep|tee|cat)\b.*|\d?>&? *\S+")
_OPTION_OR_VARIABLE = re.compile(r"(?<!\S)(?:-\S+|[A-Z_]+=\S*)")
_CHANGE_OF_FOLDER = re.compile(r"\A\s*cd \S+ *(?:&&|;|\n)")
# With one of these a command passes because it runs less, or shows less.
_AVOIDS = re.compile(
    r" --(?:version|help|collect-only|co|dry-run|no-run|list|deselect|ignore)\b"
    r"|\| *(?:grep|head)\b[^|]*|> */dev/null"
)
_PLACEHOLDER = re.compile(r"<[a-z]+>")
_LAUNCHER = re.compile(r"&&|.*;|run|exec|npx|uvx|sudo|python")


@frozen
class Fix:
    edited: tuple[str, ...]
    commands: tuple[str, ...]
    # The command that then passed, if it was not quite the one that had failed.
    instead: str = ""


@frozen
class CommandFailure:
    turn_id: str
    command: str
    error: Signature
    # The error's message as it was printed, with the numbers and paths that its signature leaves out.
    message: str
    # None if the command was never seen to pass.
    fix: Fix | None


class _ToolStep:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.command = turn.call if is_shell_tool(turn.tool) else ""

    @cached_property
    def errors(self) -> list[Signature]:
        return errors_of(self.turn)

    @cached_property
    def bare_command(self) -> str:
        return " ".join(_OUTPUT.sub(" ", self.command).split())

    @cached_property
    def words(self) -> list[str]:
        """Without the program's folder and version, so that `python` and `.venv/bin/python3` are one."""
        words = _OPTION_OR_VARIABLE.sub(" ", _CHANGE_OF_FOLDER.sub("", self.bare_command)).split()
        return [re.sub(r"^(?:\S*/bin/)?(python|pip)[\d.]*$|^\S*/bin/", r"\1", word) for word in words]

    @property
    def passed(self) -> bool:
        return self.turn.outcome == "ok" and not (self.errors or _FAILED_TOTAL.search(self.turn.text))

    def repeats(self, earlier: "_ToolStep") -> bool:
        """It may have other options, or come after something else, as `pytest` does in `uv run pytest`."""
        extra = len(self.words) - len(earlier.words)
        return (
            bool(earlier.words)
            and self.words[max(extra, 0) :] == earlier.words
            and (not extra or bool(_LAUNCHER.fullmatch(self.words[extra - 1])))
            and all(part in earlier.command for part in _AVOIDS.findall(self.command))
        )


def errors_of(turn: Turn) -> list[Signature]:
    """A `grep` that finds nothing and a call that the user refused have failed too, but tell nothing."""
    if not is_shell_tool(turn.tool):
        return []
    errors = tool_errors(json.dumps({"command": turn.call}), turn.text, turn.outcome == "failed")
    return errors if errors and not (_only_reads(turn.call) or _REFUSED.search(turn.text[:200])) else []


def failures_in(turns: Sequence[Turn]) -> Iterator[CommandFailure]:
    """Each error of each failed command, in order. The turns are of one conversation, oldest first."""
    steps = [
        _ToolStep(turn)
        for turn in turns
        if turn.outcome != "pending" and (is_shell_tool(turn.tool) or is_editing_tool(turn.tool))
    ]
    for place, step in enumerate(steps, 1):
        for error in step.errors:
            fix = _fix(step, error, steps[place : place + MOST_STEPS])
            yield CommandFailure(
                step.turn.turn_id, step.command, error, _as_printed(error, step.turn.text), fix
            )


def last_unresolved(
    turns: Sequence[Turn], failures: Sequence[CommandFailure], *, is_complete: bool
) -> CommandFailure | None:
    """The first error of the last of these commands that was not seen to pass.

    An agent that got to its answer has moved on from a failure if the same program ran well later.
    """
    if not (unresolved := [failure for failure in failures if not failure.fix]):
        return None
    errors = [failure for failure in unresolved if failure.turn_id == unresolved[-1].turn_id]
    # Of some failed tests only the name is left, once the output has been cut.
    last = next((failure for failure in errors if failure.error.type and failure.message), errors[0])
    place = [turn.turn_id for turn in turns].index(last.turn_id)
    failed, *later = map(_ToolStep, turns[place:])
    moved_on = is_complete and any(step.words[:1] == failed.words[:1] and step.passed for step in later)
    return None if moved_on else last


def _as_printed(error: Signature, output: str) -> str:
    """From the first line that has the message's fixed parts in order. Without one, the message stays."""
    opening, *parts = _PLACEHOLDER.split(error.message)
    # A message that begins with a number is found by the error's type.
    label = "" if opening else f"{error.type}: "
    for line in output.splitlines() if parts else ():
        line = " ".join(line.split())
        start = at = line.find(label + opening)
        for part in parts:
            at = line.find(part, at) if at >= 0 else at
        if at >= 0:
            return line[start + len(label) :]
    return error.message


def _fix(failed: _ToolStep, error: Signature, later: Sequence[_ToolStep]) -> Fix | None:
    """An error may give way to another before the command passes. The change before that is its fix."""
    start, end = 0, None
    for place, step in enumerate(later):
        if not step.repeats(failed):
            continue
        if error in step.errors or not (step.errors or step.passed):
            start, end = place + 1, None
        elif end is None:
            end = place
        if step.passed:
            assert end is not None
            return _changes(failed, later[start:end], later[end])
    return None


def _changes(failed: _ToolStep, between: Sequence[_ToolStep], rerun: _ToolStep) -> Fix:
    done = [step for step in between if step.turn.outcome == "ok"]
    # A file outside the project has no path on its turn, but its call begins with one.
    edited = [
        path
        for step in done
        if not step.command
        for path in step.turn.paths or step.turn.call.split("\n")[:1]
    ]
    ran = [step.command for step in done if step.command]
    commands = [command for command in ran if _changes_state(command)]
    instead = "" if rerun.bare_command == failed.bare_command else rerun.command
    if not (edited or commands or instead):
        commands = [command for command in ran if not _only_reads(command)]
    return Fix(tuple(dict.fromkeys(edited)), tuple(dict.fromkeys(commands)), instead)


def _changes_state(command: str) -> bool:
    return any(_CHANGES_STATE.search(" ".join(each.words)) for each in simple_commands(command))


def _only_reads(command: str) -> bool:
    return all(programs(command).values())
