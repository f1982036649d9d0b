"""Find a project's transcripts, and stream them into the store a batch at a time.

Each turn keeps the id that its transcript gave it, so importing a file again stores only what is new.
"""

import codecs
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from attrs import define

from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.transcript import PlainReader, TranscriptReader, parsed
from ctx_cli.hosts.folders import load_from_hosts
from ctx_cli.hosts.registry import host_named
from ctx_ipc.client import StoreClient
from ctx_ipc.wire import MESSAGE_LIMIT
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.redaction import cleaned
from ctx_runtime.text.encoding import detect_encoding

# By the name of the host's adapter.
READERS: dict[str, type[TranscriptReader]] = {
    reader.host: reader for reader in load_from_hosts("transcript", "READER").values()
}
_FORMATS: list[type[TranscriptReader]] = [PlainReader, *READERS.values()]

# A batch holds the writer, and a hook's write may be waiting behind it.
_BATCH_TURNS = 250
_BATCH_CHARS = 300_000
_SAMPLE_BYTES = 1 << 16


@define
class TranscriptReport:
    dry_run: bool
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


def folder_of(host: str) -> Path:
    return host_named(host).user_folder(Machine.current())


def transcripts_of(host: str, roots: set[str]) -> list[Path]:
    """The host's transcripts of conversations that were held in or below one of `roots`, oldest first."""
    reader = READERS[host]
    found = (p for p in folder_of(host).glob(reader.pattern) if p.is_file() and reader.belongs(p, roots))
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def import_files(
    client: StoreClient, paths: Sequence[Path], host: str | None, *, dry_run: bool
) -> TranscriptReport:
    report, sessions = TranscriptReport(dry_run, len(paths)), set[str]()
    with _progress(sum(map(_size, paths))) as advance:
        # Cleaned here as well as in the service, since a batch may have to wait in the inbox.
        turns = filter(None, (cleaned(said) for path in paths for said in _read(path, host, report, advance)))
        for batch in _batches(turns):
            sessions.update(said.session for said in batch)
            answer = client.call("turn.import", {"turns": to_json(batch), "dryRun": dry_run})
            if answer.get("status") == "queued":
                report.queued += len(batch)
            else:
                report.imported += answer["recorded"]
                report.known += answer["known"]
    report.sessions = len(sessions)
    return report


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:
        raise InvalidRequest(f"cannot read {path}: {error.strerror}") from None


def _read(
    path: Path, host: str | None, report: TranscriptReport, advance: Callable[[int], None]
) -> Iterator[RawTurn]:
    reader: TranscriptReader | None = READERS[host](path.stem) if host else None
    for raw in _lines(path, advance):
        report.lines += 1
        line = parsed(raw)
        if line and reader is None:
            reader = next((kind(path.stem) for kind in _FORMATS if kind.recognises(line)), None)
        if line is None or reader is None:
            report.skipped += 1
            report.torn += line is None and not raw.endswith("\n")
            continue
        try:
            yield from reader.read(line)
        except (KeyError, TypeError, AttributeError, ValueError):
            report.skipped += 1
    if reader:
        yield from reader.finish()


def _lines(path: Path, advance: Callable[[int], None]) -> Iterator[str]:
    """The lines that are not blank. One that is too long to send is replaced by one that is not JSON."""
    try:
        with io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES) as raw:
            text = io.TextIOWrapper(raw, _encoding(raw.peek(_SAMPLE_BYTES)), "replace")
            while line := text.readline(MESSAGE_LIMIT):
                advance(len(line) if line.isascii() else len(line.encode(errors="replace")))
                if len(line) == MESSAGE_LIMIT:
                    while line and not line.endswith("\n"):
                        line = text.readline(_SAMPLE_BYTES)
                    yield "…\n"
                elif not line.isspace():
                    yield line
    except OSError as error:
        raise InvalidRequest(f"cannot read {path}: {error.strerror}") from None


def _encoding(sample: bytes) -> str:
    """A sample may end inside a character, which is no sign of another encoding."""
    encoding = detect_encoding(sample)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return encoding
    return "utf-8" if encoding == "cp1252" else encoding


def _batches(turns: Iterator[RawTurn]) -> Iterator[list[RawTurn]]:
    batch, size = [], 0
    for said in turns:
        batch.append(said)
        size += len(said.searched)
        if len(batch) >= _BATCH_TURNS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=total)
        yield lambda size: bar.advance(task, size)
