"""Importing transcripts: speed, the store's size, hooks meanwhile, and cost as the store grows."""

import json
import random
import statistics
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, command, percentile, seconds
from ctx_ipc.client import StoreClient
from ctx_runtime.base import clock
from evaluation.planted import chatter

_CONVERSATIONS, _CALLS = 160, 50
_LOG = "INFO worker request completed status ok\n" * 1300


def run(bench: Bench) -> None:
    _speed_and_size(bench)
    _speed_in_background(bench)
    _hooks_meanwhile(bench)
    _pasted_logs(bench)


def _speed_and_size(bench: Bench) -> None:
    root = bench.project("history")
    folder, files = _transcripts(bench, root)
    with bench.served(root):
        before = seconds(partial(_parse, files))
        importing = partial(command, root, "sessions", "import", "--host", "claude", CLAUDE_CONFIG_DIR=folder)
        taken = seconds(importing)
        parsing = (before + seconds(partial(_parse, files))) / 2
    size = sum(path.stat().st_size for path in files)
    stored = sum(path.stat().st_size for path in Path(root, ".context").rglob("*") if path.is_file())
    bench.report(
        f"import of {size / 1e6:.0f} MB, against json.loads of each line", taken / parsing, "x", at_most=12
    )
    bench.report("the store, against the transcripts", 100 * stored / size, "%", at_most=40)


def _speed_in_background(bench: Bench) -> None:
    root = bench.project("history-unwatched")
    folder, files = _transcripts(bench, root)
    with bench.served(root):
        parsing = seconds(partial(_parse, files))
        command(root, "sessions", "import", "--background", CLAUDE_CONFIG_DIR=folder)
        taken = seconds(partial(command, root, "status", "--wait"))
    bench.report("the import in the background, against json.loads", taken / parsing, "x", at_most=12)


def _hooks_meanwhile(bench: Bench) -> None:
    root = bench.project("history-in-background")
    folder, _ = _transcripts(bench, root)
    payload = json.dumps({"session_id": "s", "cwd": root, "prompt": "Why does the checkout time out?"})
    hook = partial(command, root, "hook", "claude-code", "user-prompt", stdin=payload.encode())
    with bench.served(root) as client:
        command(root, "capture", "enable")
        command(root, "sessions", "import", "--background", CLAUDE_CONFIG_DIR=folder)
        busy = []
        while client.call("project.status")["pendingImports"]:
            busy.append(seconds(hook))
            time.sleep(0.1)
        idle = statistics.median(seconds(hook) for _ in range(30))
    bench.report(
        "a prompt's hook during the import, against afterwards",
        statistics.median(busy) / idle,
        "x",
        at_most=2,
    )
    bench.report("  its 95th percentile", percentile(busy, 0.95) / idle, "x")


def _pasted_logs(bench: Bench) -> None:
    with bench.served(bench.project("pasted-logs")) as client:
        _paste(client, "warm-up", 4)
        early = _import_and_delete(client, "first")
        _paste(client, "middle", 160)
        late = _import_and_delete(client, "last")
    for name, first, last in zip(("importing", "deleting"), early, late, strict=True):
        bench.report(f"{name} 40 pasted logs after 8 MB of them, against none", last / first, "x", at_most=2)


def _import_and_delete(client: StoreClient, session: str) -> tuple[float, float]:
    importing = seconds(partial(_paste, client, session, 40))
    return importing, seconds(partial(client.call, "session.delete", {"id": session}))


def _paste(client: StoreClient, session: str, count: int) -> None:
    turn = {"session": session, "at": clock.now(), "role": "user"}
    for first in range(0, count, 4):
        turns = [turn | {"sourceId": str(n), "text": f"Turn {n}\n{_LOG}"} for n in range(first, first + 4)]
        client.call("turn.import", {"turns": turns})


def _parse(files: list[Path]) -> None:
    for path in files:
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                with suppress(ValueError):
                    json.loads(line)


def _transcripts(bench: Bench, root: str) -> tuple[str, list[Path]]:
    """A folder of Claude Code's with this project's transcripts: the given ones moved here, or generated."""
    (project := Path(f"{root}-claude", "projects", "project")).mkdir(parents=True)
    if bench.transcripts:
        for path in bench.transcripts.glob("*.jsonl"):
            text = path.read_text("utf-8")
            cwd = text.partition('"cwd":"')[2].partition('"')[0]
            (project / path.name).write_text(text.replace(f'"{cwd}', f'"{root}') if cwd else text, "utf-8")
    else:
        for seed in range(_CONVERSATIONS):
            lines = (json.dumps(line) + "\n" for line in _conversation(random.Random(seed), root))
            (project / f"{seed}.jsonl").write_text("".join(lines), "utf-8")
    return str(project.parents[1]), sorted(project.iterdir())


def _conversation(chance: random.Random, root: str) -> Iterator[object]:
    """Shaped like real ones: each call comes with reasoning, and with two copies of its result."""
    sentences = (text for _, text in chatter(chance))

    def prose(count: int) -> str:
        return "\n".join(next(sentences) for _ in range(count))

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128)))

    common = {"sessionId": new_id(), "cwd": root, "isSidechain": False, "version": "2", "gitBranch": "main"}
    start = clock.seconds_after("2026-08-01T09:00:00Z", chance.randrange(10**7))

    def line(step: int, role: str, block: dict[str, object], **more: object) -> object:
        usage = {f"tokens_of_kind_{n}": chance.randrange(10**4) for n in range(10 * (role == "assistant"))}
        message = {"role": role, "id": new_id(), "content": [block], "usage": usage}
        fields = {"type": role, "uuid": new_id(), "parentUuid": new_id(), "message": message}
        return common | fields | {"timestamp": clock.seconds_after(start, step)} | more

    yield line(0, "user", {"type": "text", "text": prose(18)})
    for step in range(1, _CALLS + 1):
        path, call_id, failed = f"src/module_{chance.randrange(300)}.py", new_id(), step % 10 == 1
        if step % 2:
            tool, arguments, output = (
                "Bash",
                {"command": f"pytest tests/{path} -x"},
                prose(chance.randrange(12)),
            )
            output += f'\nTraceback:\n  File "{path}", line {step}, in pay\nKeyError: {step}' * failed
        else:
            tool, arguments, output = "Read", {"file_path": f"{root}/{path}"}, prose(chance.randrange(60))
        thought = {"type": "thinking", "thinking": prose(4), "signature": chance.randbytes(400).hex()}
        yield line(step, "assistant", thought)
        if step % 5 == 0:
            yield line(step, "assistant", {"type": "text", "text": prose(2)})
        yield line(step, "assistant", {"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        yield line(step, "user", result, toolUseResult={"stdout": output})
