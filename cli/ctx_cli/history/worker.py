"""The process that imports a project's transcripts, newest first, and then watches for more.

The service runs it as `python -m ctx_cli.history.worker ROOT`. It is a client like any other, so parsing
takes none of the service's time or memory. It ends when its stdin closes, and so never outlives the service.

A file is noted as done only after the store has acknowledged its turns, and storing a turn twice changes
nothing. So the worker can be killed at any moment.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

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
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.import_state import ImportedFile, ImportState
from ctx_runtime.workspace.layout import Place

# Small, so that a hook's write never waits long behind one.
_BATCH_TURNS = 60
_POLL_SECONDS, _SLEEP_PER_SECOND_OF_WORK = 3.0, 100
_RESCAN_SECONDS = 5.0
# A file is left alone until it has been quiet for this long, so that hooks record a live turn first.
_QUIET_SECONDS = 3.0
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

    def _changed(self) -> list[tuple[TranscriptSource, str]]:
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

    def _import_some(self, changed: list[tuple[TranscriptSource, str]]) -> bool:
        """Import until it is time to look for newer files, and return whether there was anything to do."""
        # A conversation that is still going on does not count, or the count might never reach 0.
        due = [(transcript, stamp) for transcript, stamp in changed if self._is_quiet(transcript, stamp)]
        pending = len({*due, *(entry for entry in changed if str(entry[0].path) not in self._done)})
        self._state.set_pending(pending)
        deadline = time.monotonic() + _RESCAN_SECONDS
        for count, (transcript, stamp) in enumerate(due, 1):
            self._import(transcript, stamp)
            if count == len(due) or time.monotonic() > deadline:
                self._state.set_files(self._done)
                self._state.set_pending(pending - count)
                break
            self._state.set_pending(pending - count)
        return bool(due)

    def _is_quiet(self, transcript: TranscriptSource, stamp: str) -> bool:
        size, written, _ = stamp_parts(stamp)
        for_size = size / _BYTES_PER_QUIET_SECOND if str(transcript.path) in self._done else 0
        return abs(time.time() - written / 1e9) >= min(max(for_size, _QUIET_SECONDS), _LONGEST_QUIET_SECONDS)

    def _import(self, transcript: TranscriptSource, stamp: str) -> None:
        report, earlier = TranscriptReport(), self._done.get(str(transcript.path))
        since = earlier.resume_at if earlier else ""
        latest, waiting = "", []

        def new_turns() -> Iterator[RawTurn]:
            nonlocal latest
            for said in read_turns(transcript, report):
                if said.at >= since:
                    latest = max(latest, said.at)
                    waiting.extend([said.at] * (said.outcome == "pending"))
                    yield said

        try:
            send_turns(self._send, new_turns(), report, _BATCH_TURNS)
            settled = latest and clock.seconds_after(min(latest, clock.now()), -_OVERLAP_SECONDS)
            reason = next((unread.reason for unread in report.unread), None)
        except (Unavailable, StoreDamaged):
            raise
        except (CtxError, OverflowError) as error:
            # The fault is this file's, and must not hold up the older ones.
            settled, reason = "", str(error)
        self._done[str(transcript.path)] = ImportedFile(stamp, max(since, min([settled, *waiting])), reason)

    def _send(self, arguments: Json) -> Any:
        return self._client.ask_service("turn.import", arguments)


def _exit_with_service() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(root: str) -> None:
    lower_priority()
    threading.Thread(target=_exit_with_service, daemon=True).start()
    with Transport(Place(root, root, root), "cli") as client:
        HistoryWorker(client).run()


if __name__ == "__main__":
    main(sys.argv[1])
