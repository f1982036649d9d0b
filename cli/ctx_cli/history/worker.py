"""The process that imports a project's transcripts, newest first, and then watches for more.

The service runs it as `python -m ctx_cli.history.worker ROOT`. It is a client like any other, so parsing
takes none of the service's time or memory. It ends when its stdin closes, and so never outlives the service.

A file is noted as done only after the store has acknowledged its turns, and storing a turn twice changes
nothing. So the worker can be killed at any moment.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ctx_cli.hosts.transcript_import import (
    TranscriptReport,
    TranscriptSource,
    all_transcripts,
    is_of,
    read_turns,
    roots_of,
    send_turns,
    transcript_folders,
)
from ctx_ipc.transport import Transport
from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError, StoreDamaged, Unavailable
from ctx_runtime.base.system import lower_priority, stamp_if_reachable, stamp_parts
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.import_state import ImportedFile, ImportState
from ctx_runtime.workspace.layout import Place

# A transcript, and its stamp when it was seen.
Changed = tuple[TranscriptSource, str]

_POLL_SECONDS, _SLEEP_PER_SECOND_OF_WORK = 3.0, 100
_RESCAN_SECONDS = 5.0
# Turns this new are left until their file has been quiet for a while, so that hooks record them first.
_LIVE_SECONDS, _QUIET_SECONDS = 60, 3.0
# A file that has grown is parsed from its start, so a large one must be quiet for longer.
_BYTES_PER_QUIET_SECOND, _LONGEST_QUIET_SECONDS = 200_000, 300
# Hosts write some turns late, such as a queued prompt, under the time at which they began.
_OVERLAP_SECONDS = 3600


class HistoryWorker:
    def __init__(self, client: Transport) -> None:
        self._client = client
        self._state = ImportState(client.layout)
        self._done = self._state.files()
        self._roots = set[str]()
        # Whether each transcript is this project's, and the stamp at which that was decided.
        self._verdicts: dict[TranscriptSource, tuple[str, bool]] = {}

    def run(self) -> None:
        self._state.add_folders(transcript_folders())
        while True:
            began = time.process_time()
            changed = self._changed()
            pause = _POLL_SECONDS if changed else _SLEEP_PER_SECOND_OF_WORK * (time.process_time() - began)
            if not self._import_some(changed):
                time.sleep(min(max(pause, _POLL_SECONDS), 10 * _POLL_SECONDS))

    def _changed(self) -> list[Changed]:
        """The project's transcripts that differ from when they were read, newest first, with their stamps."""
        if (roots := roots_of(self._client.layout.root)) != self._roots:
            self._roots, self._verdicts = roots, {}
        changed = []
        for transcript in all_transcripts(self._state.folders()):
            stamp, done = stamp_if_reachable(str(transcript.path)), self._done.get(str(transcript.path))
            if stamp is None or (done and done.stamp == stamp):
                continue
            if self._verdicts.get(transcript, ("",))[0] != stamp:
                self._verdicts[transcript] = stamp, bool(done) or is_of(transcript, roots)
            if self._verdicts[transcript][1]:
                changed.append((transcript, stamp))
        return sorted(changed, key=lambda entry: -stamp_parts(entry[1])[1])

    def _import_some(self, changed: list[Changed]) -> bool:
        """Import until it is time to look for newer files, and return whether there was anything to do."""
        due = [entry for entry in changed if str(entry[0].path) not in self._done or self._is_quiet(*entry)]
        # A conversation that goes on after its import does not count, or the count might never reach 0.
        pending = len({*due, *(entry for entry in changed if self._is_unfinished(entry[0]))})
        self._state.set_pending(pending)
        taken: list[Changed] = []

        def within_round() -> Iterator[Changed]:
            deadline = time.monotonic() + _RESCAN_SECONDS
            for entry in takewhile(lambda _: not taken or time.monotonic() < deadline, due):
                self._state.set_pending(pending - len(taken))
                taken.append(entry)
                yield entry

        if due:
            if self._import(within_round()):
                # The fault is one file's, and must not hold up the others.
                for transcript, stamp in taken:
                    if fault := self._import([(transcript, stamp)]):
                        self._done[str(transcript.path)] = ImportedFile(stamp, self._since(transcript), fault)
            self._state.set_files(self._done)
            self._state.set_pending(pending - sum(not self._is_unfinished(entry[0]) for entry in taken))
        return bool(due)

    def _is_quiet(self, transcript: TranscriptSource, stamp: str) -> bool:
        size, written, _ = stamp_parts(stamp)
        for_size = 0 if self._is_unfinished(transcript) else size / _BYTES_PER_QUIET_SECOND
        return abs(time.time() - written / 1e9) >= min(max(for_size, _QUIET_SECONDS), _LONGEST_QUIET_SECONDS)

    def _is_unfinished(self, transcript: TranscriptSource) -> bool:
        """Whether it has never been read to its end."""
        done = self._done.get(str(transcript.path))
        return not (done and done.stamp)

    def _since(self, transcript: TranscriptSource) -> str:
        done = self._done.get(str(transcript.path))
        return done.resume_at if done else ""

    def _import(self, files: Iterable[Changed]) -> str | None:
        """Send the files' turns in shared batches. If one is refused, note none as done, and return why."""
        read: dict[str, ImportedFile] = {}
        turns = (said for entry in files for said in self._new_turns(*entry, read))
        try:
            send_turns(self._client, self._client.ask_service, turns, TranscriptReport())
        except (Unavailable, StoreDamaged):
            raise
        except (CtxError, OverflowError) as error:
            return str(error)
        self._done |= read
        return None

    def _new_turns(
        self, transcript: TranscriptSource, stamp: str, read: dict[str, ImportedFile]
    ) -> Iterator[RawTurn]:
        """After the last turn, how far the file was read is put in `read`."""
        report, since, latest, waiting = TranscriptReport(), self._since(transcript), "", []
        is_quiet, live_from = (
            self._is_quiet(transcript, stamp),
            clock.seconds_after(clock.now(), -_LIVE_SECONDS),
        )
        for said in read_turns(transcript, report):
            if said.at >= live_from and not is_quiet:
                stamp = ""
                waiting.append(said.at)
            elif said.at >= since:
                latest = max(latest, said.at)
                waiting.extend([said.at] * (said.outcome == "pending"))
                yield said
        settled = latest and clock.seconds_after(min(latest, clock.now()), -_OVERLAP_SECONDS)
        reason = next((unread.reason for unread in report.unread), None)
        read[str(transcript.path)] = ImportedFile(stamp, max(since, min([settled, *waiting])), reason)


def _exit_with_service() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(root: str) -> None:
    lower_priority()
    gc.freeze()
    threading.Thread(target=_exit_with_service, daemon=True).start()
    with Transport(Place(root, root, root), "cli") as client:
        HistoryWorker(client).run()


if __name__ == "__main__":
    main(sys.argv[1])
