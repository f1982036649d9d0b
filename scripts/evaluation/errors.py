"""Build a set of errors from real transcripts, and run it through the tool hook.

The labels do not come from the parser that is measured. A failure's label is one line of its output, picked
by a plain rule. Failures are one error if their messages differ only in digits, quotes and folders, in one
word of many, or in how they say that the same file is missing. Each counts once, however often it happened.

The errors are dealt into groups. In turn, each group is known: its errors get a Deadend each, written from
their first occurrence, in a store with the other Memories. The hook is then given the last occurrence of
every error. A known error should get its Deadend, and any other nothing. A Memory with the id of the
transcript is about that very task, so it counts neither way.
"""

import argparse
import hashlib
import json
import re
import sys
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import ne
from pathlib import Path, PurePath

from attrs import frozen

from ctx_cli.text_layout import table
from ctx_ipc.host_event import TOOL, HookEvent, object_of, text_of
from ctx_runtime.model.convert import Json
from evaluation.intervals import share
from evaluation.scratch import scratch_project
from fluffy_context import Client

_GROUPS = 3
_FORMS = ("whole", "in part", "names only")
_EXCEPTION = re.compile(r"(?:E +)?((?:\w+\.)*\w*(?:Error|Exception|Configured|NotReady|NotExist): \S.*)")
_COMPLAINT = re.compile(
    r"(?:ERROR|error|fatal): \S.*|\S+:.*(?i:no such file|no module|not found|no matches).*"
)
_QUOTED = re.compile(r"""['"]([\w./-]+)['"]""")
_READS_A_FILE = re.compile(r"(?:cat|head|tail|grep|sed|git (?:diff|show|log))\b[^;&\n]*$")
_MISSING_FILE = re.compile(
    r"(?i:no such file or directory|not found|no matches found): (\S+)$|(\S+): (?:\[Errno 2\] )?No such file"
)
_PART_WORDS, _MANY_WORDS = 8, 14


@frozen
class Call:
    transcript: str
    tool: str
    arguments: Json
    output: str
    failed: bool

    @property
    def command(self) -> str:
        return str(self.arguments.get("command", ""))

    @property
    def error_line(self) -> str | None:
        """The last exception that is not indented, or else the last complaint of the shell or a tool."""
        for pattern in (_EXCEPTION, _COMPLAINT):
            if found := [match for line in self.output.splitlines() if (match := pattern.fullmatch(line))]:
                return found[-1][found[-1].lastindex or 0]
        return None


@frozen
class Trial:
    group: str
    is_right: bool
    call: Call
    given: tuple[str, ...]


def read_calls(path: Path) -> Iterator[Call]:
    """The tool calls of Claude Code transcripts, from a folder or a tar archive."""
    if path.is_dir():
        for file in sorted(path.rglob("*.jsonl")):
            yield from _calls(file.stem, file.read_bytes().splitlines())
        return
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".jsonl") and (lines := archive.extractfile(member)):
                yield from _calls(PurePath(member.name).stem, lines)


def is_held_back(transcript: str) -> bool:
    """A third of the transcripts, by name, are kept for a figure that no change was fitted to."""
    return hashlib.sha256(transcript.encode()).digest()[0] % 3 == 0


def evaluate(calls: Iterable[Call], memories: Sequence[Json]) -> list[Trial]:
    errors: dict[tuple[str, ...], list[Call]] = {}
    for call in sorted(calls, key=lambda call: call.transcript):
        is_hidden = "|" in call.command and not _READS_A_FILE.match(call.command)
        if call.tool == "Bash" and (call.failed or is_hidden) and (line := call.error_line):
            words = _identity(line)
            same = (
                key
                for key in errors
                if len(key) == len(words) >= _MANY_WORDS and sum(map(ne, key, words)) == 1
            )
            errors.setdefault(next(same, words), []).append(call)
    dealt = [
        errors[key] for key in sorted(errors, key=lambda key: hashlib.sha256(" ".join(key).encode()).digest())
    ]
    return [trial for group in range(_GROUPS) for trial in _with_known(dealt, group, memories)]


def report(trials: Sequence[Trial]) -> str:
    totals, right = Counter[str](), Counter[str]()
    for trial in trials:
        for group in {trial.group, trial.group.partition(",")[0]}:
            totals[group] += 1
            right[group] += trial.is_right
    rows = [(group, totals[group], share(right[group], totals[group])) for group in sorted(totals)]
    return table([("", "cases", "right (95% interval)"), *rows])


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "scripts/eval errors", description="Measure recall after a failed tool call."
    )
    parser.add_argument("transcripts", type=Path, help="a folder or tar archive of Claude Code transcripts")
    parser.add_argument("--memories", type=Path, metavar="SET", help="a set whose Memories fill the store")
    parser.add_argument("--part", choices=("all", "tuning", "held-back"), default="all")
    parser.add_argument("--misses", action="store_true", help="print each case that went wrong")
    options = parser.parse_args(arguments)
    try:
        memories = json.loads(options.memories.read_bytes())["memories"] if options.memories else []
        calls = [
            call
            for call in read_calls(options.transcripts)
            if options.part == "all" or is_held_back(call.transcript) == (options.part == "held-back")
        ]
    except (OSError, ValueError, KeyError, TypeError, tarfile.TarError) as error:
        raise SystemExit(f"cannot read the transcripts or the set: {error}") from None
    if not (trials := evaluate(calls, memories)):
        raise SystemExit(f"{options.transcripts} has no failed command with an error line")
    for trial in trials if options.misses else ():
        if not trial.is_right:
            print(
                f"{trial.group}: {trial.call.error_line!r:.200}",
                *(f"{t!r:.200}" for t in trial.given),
                sep="\n  ",
            )
    print(report(trials))


def _calls(transcript: str, lines: Iterable[bytes]) -> Iterator[Call]:
    uses: dict[str, Json] = {}
    for line in lines:
        content = object_of(object_of(line.decode(errors="replace")).get("message")).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                uses[block["id"]] = block
            elif block["type"] == "tool_result" and (use := uses.get(block["tool_use_id"])):
                output, failed = text_of(block.get("content")), bool(block.get("is_error"))
                yield Call(transcript, use["name"], use["input"], output, failed)


def _identity(line: str) -> tuple[str, ...]:
    line = re.sub(r"['\"]", "", line)
    if missing := _MISSING_FILE.search(line):
        return "missing", PurePath(missing[1] or missing[2]).name
    return tuple(re.sub(r"\S*/", "", re.sub(r"\d+", "0", line.partition(": ")[2])).split())


def _with_known(errors: Sequence[list[Call]], group: int, memories: Sequence[Json]) -> Iterator[Trial]:
    with scratch_project() as project, Client(root := project.layout.root) as client:

        def remember(kind: str, /, **fields: str) -> str:
            key = client.call(f"memory.{'learn' if kind == 'knowledge' else kind}", **fields)[f"{kind}Id"]
            client.call("memory.govern", kind=kind, id=key, transition="verify")
            texts[key] = " ".join(fields.values())
            return str(key)

        texts: dict[str, str] = {}
        of_task = {m["id"]: remember("knowledge", statement=m["text"], kind="lesson") for m in memories}
        known = {}
        for number in range(group, len(errors), _GROUPS):
            first = errors[number][0]
            form, reason = _retold(str(first.error_line), _FORMS[number // _GROUPS % len(_FORMS)])
            # Numbered, since two Deadends with one attempt would be merged.
            attempt = f"Try {number}: `{first.command.strip().splitlines()[0][:80]}`"
            known[number] = form, remember("deadend", attempt=attempt, reason=reason)
        for number, (*_, call) in enumerate(errors):
            # Each error is asked about once as known, and once as unknown.
            if number not in known and number % _GROUPS != (group + 1) % _GROUPS:
                continue
            found = {"toolName": call.tool, "toolInput": call.arguments, "toolOutput": call.output}
            with Client(root, session=f"conversation-{number}") as conversation:
                fields = HookEvent(TOOL, None, None, failed=call.failed, **found).fields
                text = conversation.call("hook.tool", **fields)["text"]
            given = [key for key in texts if key in text and key != of_task.get(call.transcript)]
            shown = tuple(texts[key] for key in given)
            if number in known:
                form, key = known[number]
                yield Trial(f"a known error gets its Deadend, quoted {form}", key in given, call, shown)
            else:
                yield Trial("another error gets nothing", not given, call, shown)


def _retold(line: str, form: str) -> tuple[str, str]:
    """The form that the line allows, and a Deadend's reason in that form."""
    head, _, message = line.partition(": ")
    names, words = _QUOTED.findall(message), message.split()
    if form == "names only" and names and _EXCEPTION.fullmatch(line):
        return form, f"it stops with {head.rpartition('.')[2]} over {' and '.join(names[:2])}"
    if form != "whole" and len(words) > 2:
        return "in part", f"it says {' '.join(words[:_PART_WORDS])} and stops"
    return "whole", line[:300]


if __name__ == "__main__":
    main(sys.argv[1:])
