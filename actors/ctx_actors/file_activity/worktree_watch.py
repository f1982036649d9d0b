"""Follow the files of one worktree, on a thread of its own: wait for hints, debounce them, scan, report.

A new folder is watched before it is scanned, so a file made in between is seen by one or the other. The whole
tree is swept after a burst, when the kernel's queue may have overflowed, and continually if the system has no
watches left. Scanning holds the interpreter lock that requests need too, so `_pace` interrupts it every few
milliseconds.
"""

import os
import time
from collections import deque
from collections.abc import Callable

from ctx_actors.file_activity.folder_watches import CannotWatch, ChangeHints, FolderWatches
from ctx_runtime.model.activity import FileChange
from ctx_runtime.workspace.file_tree import FileTree

_QUIET_SECONDS = 0.1
_LONGEST_DEBOUNCE = 0.5

# Asking a shard wakes a thread, so with many shards we ask less often and idle at the same cost.
_TICK_PER_SHARD, _SHORTEST_TICK, _LONGEST_TICK = 0.025, 0.2, 1.0

# Work yields this often and for this long, leaving the interpreter to the tasks that serve requests.
_WORK_SECONDS = _REST_SECONDS = 0.002
# A request loses the interpreter to us at each of its many system calls. So work stops for about as long as
# a hook's request takes, though for no more than half of the time.
_REQUEST_PAUSE_SECONDS = 0.012

# watchfiles does not tell when the kernel's queue overflowed, so a burst is followed by a full sweep.
_BURST = 200
_SWEEP_SLICE_SECONDS = 0.2
_SWEEP_GAP_SECONDS = 1.0
_POLLING_SHARE_OF_A_CORE = 0.05


class WorktreeWatch:
    """`sleep` raises to end the watch. The owner calls `close`."""

    def __init__(
        self, worktree: str, sleep: Callable[[float], None], last_request_at: Callable[[], float]
    ) -> None:
        self.polling_because: str | None = None
        self._sleep = sleep
        self._last_request_at = last_request_at
        self._rest_at = self._may_pause_from = 0.0
        self._tree = FileTree(worktree, self._pace)
        self._watches = FolderWatches(self._tree.top, self._pace)
        self._top_identity = self._identify_top()
        self._covered = 0
        self._sweep: deque[str] = deque()
        self._sweep_at: float | None = None
        self._sweep_began = 0.0

    @property
    def folders(self) -> int:
        return len(self._tree.folders)

    def start(self) -> None:
        """Any edit made after this returns will be seen."""
        self._watch_new_folders(set())

    def next_changes(self) -> list[FileChange]:
        """Wait for one tick, and return what changed in it, often nothing."""
        hints = self._wait()
        if (identity := self._identify_top()) != self._top_identity:
            self._top_identity = identity
            hints.replaced.add("")
        # Parents first: a folder that has become a link is then dropped before anything looks through it.
        for folder in sorted(hints.names):
            self._tree.scan(folder, hints.names[folder])
        if hints.count >= _BURST:
            self._sweep_at = time.monotonic() + _SWEEP_GAP_SECONDS
        self._continue_sweep()
        renew: set[str] = set()
        for folder in sorted(hints.replaced):
            if folder not in renew:
                renew.update(self._tree.below(folder))
        self._watch_new_folders(renew)
        return self._tree.take_changes()

    def close(self) -> None:
        self._watches.close()

    def _wait(self) -> ChangeHints:
        tick = min(max(self._watches.shards * _TICK_PER_SHARD, _SHORTEST_TICK), _LONGEST_TICK)
        self._sleep(_REST_SECONDS if self._sweep else tick)
        hints = ChangeHints()
        deadline = time.monotonic() + _LONGEST_DEBOUNCE
        while self._watches.collect(self._tree.folders, hints) and time.monotonic() < deadline:
            self._sleep(_QUIET_SECONDS)
        return hints

    def _watch_new_folders(self, renew: set[str]) -> None:
        """Watch each new or replaced folder and then read it, until reading finds no further one."""
        while True:
            self._tree.follow_rules()
            waiting = sorted({*renew, *self._tree.unread})
            if waiting or self.folders != self._covered:
                self._cover(renew)
            if not waiting:
                return
            for folder in waiting:
                self._tree.scan(folder)
            renew = set()

    def _cover(self, renew: set[str]) -> None:
        self._covered = self.folders
        if self.polling_because is None:
            try:
                self._watches.cover(self._tree.folders, renew)
            except CannotWatch as refusal:
                # Other programs need watches too, so give back those that we did get.
                self._watches.close()
                self.polling_because = str(refusal)
                self._sweep_at = time.monotonic()

    def _continue_sweep(self) -> None:
        """Compare every folder with the disk, a slice at a time so that fresh edits do not wait."""
        now = time.monotonic()
        if not self._sweep:
            if self._sweep_at is None or now < self._sweep_at:
                return
            self._sweep.extend(self._tree.folders)
            self._sweep_at, self._sweep_began = None, time.thread_time()
        while self._sweep and time.monotonic() < now + _SWEEP_SLICE_SECONDS:
            self._tree.scan(self._sweep.popleft())
        if not self._sweep and self.polling_because:
            cost = time.thread_time() - self._sweep_began
            self._sweep_at = time.monotonic() + max(_SWEEP_GAP_SECONDS, cost / _POLLING_SHARE_OF_A_CORE)

    def _pace(self) -> None:
        now, busy_until = time.monotonic(), self._last_request_at() + _REQUEST_PAUSE_SECONDS
        if self._may_pause_from <= now < busy_until:
            self._sleep(busy_until - now)
            self._may_pause_from = time.monotonic() + (busy_until - now)
        elif now >= self._rest_at:
            self._sleep(_REST_SECONDS)
            self._rest_at = time.monotonic() + _WORK_SECONDS

    def _identify_top(self) -> int | None:
        try:
            return os.stat(self._tree.top).st_ino
        except OSError:
            return None
