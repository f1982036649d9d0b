"""Find a project's transcripts, and stream them into the store a batch at a time.

Each turn keeps the id that its transcript gave it, so importing a file again stores only what is new.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import define, field, frozen

from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.transcript import PlainReader, TranscriptReader
from ctx_cli.hosts.core.transcript_file import TranscriptFile, UnreadableTranscript
from ctx_cli.hosts.folders import load_from_hosts
from ctx_cli.hosts.registry import host_named
from ctx_ipc import wire
from ctx_ipc.connection import Unreachable
from ctx_ipc.transport import Transport
from ctx_runtime.base import clock
from ctx_runtime.base.system import is_system_file
from ctx_runtime.model.convert import OPTIONAL, Json, to_json
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.redaction import cleaned
from ctx_runtime.workspace.layout import linked_worktrees

# By the name of the host's adapter.
READERS: dict[str, type[TranscriptReader]] = {
    reader.host: reader for reader in load_from_hosts("transcript", "READER").values()
}
_FORMATS: list[type[TranscriptReader]] = [PlainReader, *READERS.values()]

# A batch holds the writer, and a hook can have to wait for one. So while an agent is active they are small,
# though that doubles the cost of the import.
BATCH_TURNS, _SMALL_BATCH_TURNS, _ACTIVE_SECONDS = 400, 40, 60
_CHARS_PER_TURN = 1200


@frozen
class TranscriptSource:
    path: Path
    # None if the format is to be recognised.
    host: str | None


@frozen
class UnreadFile:
    file: str
    reason: str


@define
class TranscriptReport:
    dry_run: bool = False
    files: int = 0
    sessions: int = 0
    lines: int = 0
    imported: int = 0
    # Stored before, or deleted since.
    known: int = 0
    # Left in the inbox, for a service that is out of reach.
    queued: int = 0
    # Lines that are not JSON or not a turn, a torn last line among them.
    skipped: int = 0
    torn: int = 0
    # The files that gave no turns, or could not be read to their end.
    unread: tuple[UnreadFile, ...] = field(default=(), metadata=OPTIONAL)


def transcript_folders() -> dict[str, list[str]]:
    """Where each host keeps its transcripts, going by this process's environment."""
    machine = Machine.current()
    return {host: [str(f) for f in host_named(host).transcript_folders(machine)] for host in READERS}


def roots_of(root: str) -> set[str]:
    return {root, *linked_worktrees(root)}


def all_transcripts(folders: dict[str, list[str]]) -> list[TranscriptSource]:
    """Those of every project. Hosts' patterns also match their locks and temporary files."""
    found = (
        TranscriptSource(path, host)
        for host, reader in READERS.items()
        for folder in folders.get(host, ())
        for pattern in reader.patterns
        for path in Path(folder).glob(pattern)
        if path.suffix not in (".tmp", ".lock") and not is_system_file(path.name)
    )
    return list(dict.fromkeys(found))


def is_of(transcript: TranscriptSource, roots: set[str]) -> bool:
    with suppress(OSError):
        return transcript.path.is_file() and READERS[str(transcript.host)].belongs(transcript.path, roots)
    return False


def transcripts_of(root: str, folders: dict[str, list[str]]) -> list[TranscriptSource]:
    """The conversations that were held in or below the project or one of its worktrees."""
    roots = roots_of(root)
    return [transcript for transcript in all_transcripts(folders) if is_of(transcript, roots)]


def read_turns(transcript: TranscriptSource, report: TranscriptReport) -> Iterator[RawTurn]:
    """The turns, cleaned here as well as in the service, since a batch may have to wait in the inbox."""
    file, lines_before, count = TranscriptFile(transcript.path), report.lines, 0
    reader = READERS[transcript.host](transcript.path) if transcript.host else None
    objects, reason = 0, None

    def offered() -> Iterator[RawTurn]:
        nonlocal reader, objects, reason
        try:
            for line in file.records():
                report.lines, objects = report.lines + 1, objects + (line is not None)
                if line and reader is None:
                    reader = next((kind(file.path) for kind in _FORMATS if kind.recognises(line)), None)
                if line is None or reader is None:
                    report.skipped += 1
                else:
                    yield from reader.read_or_skip(line)
        except UnreadableTranscript as error:
            reason = str(error)
        if reader:
            yield from reader.finish()
            report.skipped += reader.skipped

    for said in filter(None, map(cleaned, offered())):
        count += 1
        yield said
    report.files, report.torn = report.files + 1, report.torn + file.is_torn
    if reason or not count:
        reason = reason or _why_no_turns(report.lines - lines_before, objects, reader)
        report.unread += (UnreadFile(str(file.path), reason),)


def send_turns(
    client: Transport, call: Callable[[str, Json], Any], turns: Iterable[RawTurn], report: TranscriptReport
) -> None:
    """`call` runs an operation through `client`. It does so on a second thread, while this one reads on."""
    size = _batch_turns(client)

    def store(batch: Sequence[Json]) -> None:
        nonlocal size
        answer = call("turn.import", {"turns": batch, "dryRun": report.dry_run})
        if answer.get("status") == "queued":
            report.queued += len(batch)
        else:
            report.imported += answer["recorded"]
            report.known += answer["known"]
        size = _batch_turns(client)

    sessions = set[str]()
    sent: Future[None] | None = None
    with ThreadPoolExecutor(1) as sender:
        for batch in _batches(turns, lambda: size):
            sessions.update(said["session"] for said in batch)
            if sent:
                sent.result()
            sent = sender.submit(store, batch)
        if sent:
            sent.result()
    report.sessions += len(sessions)


def _batch_turns(client: Transport) -> int:
    with suppress(Unreachable):
        last_hook = client.ask_service(wire.STATUS).get("lastHookAt")
        if last_hook and last_hook > clock.seconds_after(clock.now(), -_ACTIVE_SECONDS):
            return _SMALL_BATCH_TURNS
    return BATCH_TURNS


def _why_no_turns(lines: int, objects: int, reader: TranscriptReader | None) -> str:
    if not objects:
        return "it is not JSON or JSON Lines, or is cut short" if lines else "it is empty"
    if reader is None or reader.skipped >= objects:
        return f"no record of it is a turn in the format of {(reader and reader.host) or 'any known host'}"
    return "it holds no turn: only the host's own records, or a subagent's"


def _batches(turns: Iterable[RawTurn], most: Callable[[], int]) -> Iterator[list[Json]]:
    batch, size = [], 0
    for said in turns:
        batch.append(to_json(said))
        size += len(said.call) + len(said.text)
        if len(batch) >= most() or size >= most() * _CHARS_PER_TURN:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
