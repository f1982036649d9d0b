"""A copy of the `records` stream in the user's own folder, since `git clean -xfd` deletes `.context/`.

New bytes are appended after each write. The copy's last bytes are compared with the journal first, and a
segment that differs there is copied whole. An erasure can change any part of a segment, so the writer calls
`replace` for it: erased text must not survive in the backup.
"""

import glob
import logging
import os
import shutil
from collections.abc import Iterable

from ctx_runtime.base.system import make_folder, open_private, read_file, remove_file, replace_file
from ctx_runtime.store.home import is_user_store, project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.workspace.layout import Layout

log = logging.getLogger(__name__)

_OVERLAP = 512


class Backup:
    """Appends are not synced, and a failure to append is logged and never fails the write."""

    def __init__(self, layout: Layout, source: Stream) -> None:
        identity = read_identity(layout)
        assert identity is not None
        self._root, self._store_id, self._source = layout.root, identity.store_id, source
        self._wanted = not is_user_store(layout.root)
        self._failing = False
        self.copy = Stream(os.path.join(project_folder(layout.root, identity.store_id), "backup"), "records")

    def follow(self, segment: int | None = None) -> bool:
        """Bring the copy of one segment, or of all, up to date. Return whether that worked."""
        try:
            everything = segment is None or self._failing or not os.path.isdir(self.copy.folder)
            if self._wanted and (segments := self._source.segments() if everything else [segment or 1]):
                if everything:
                    self._make_folder()
                for number in segments:
                    self._extend(number)
        except OSError as error:
            if not self._failing:
                log.warning("the backup in %s is falling behind: %s", self.copy.folder, error)
            self._failing = True
        else:
            self._failing = False
        return not self._failing

    def replace(self, segments: Iterable[int]) -> None:
        """Copy afresh the segments that were rewritten, and drop those that are gone. Raises OSError."""
        held = set(self.copy.segments())
        for segment in held.intersection(segments):
            self._copy_whole(segment)
        for segment in held.difference(self._source.segments()):
            remove_file(self.copy.path(segment))

    def _make_folder(self) -> None:
        if os.path.isdir(self.copy.folder):
            return
        backup = os.path.dirname(self.copy.folder)
        make_folder(os.path.dirname(backup), 0o700)
        make_folder(self.copy.folder, 0o700)
        replace_file(os.path.join(backup, "root"), [os.fsencode(self._root)], mode=0o600)
        # The same store at a path where it no longer is has been moved, and this copy takes that one's place.
        pattern = os.path.join(
            glob.escape(os.path.dirname(os.path.dirname(backup))), f"*-{self._store_id}", "backup"
        )
        for earlier in glob.glob(pattern):
            root = read_file(os.path.join(earlier, "root"))
            if root and not os.path.exists(root):
                shutil.rmtree(earlier)

    def _extend(self, segment: int) -> None:
        descriptor = open_private(self.copy.path(segment), os.O_RDWR | os.O_CREAT)
        with open(descriptor, "r+b") as copy, open(self._source.path(segment), "rb", buffering=0) as source:
            source.seek(copy.seek(max(os.fstat(descriptor).st_size - _OVERLAP, 0)))
            held, wanted = copy.read(), source.read()
            if wanted.startswith(held):
                copy.write(wanted[len(held) :])
                return
        self._copy_whole(segment)

    def _copy_whole(self, segment: int) -> None:
        with open(self._source.path(segment), "rb") as source:
            replace_file(self.copy.path(segment), source, mode=0o600)


def earlier_backups(layout: Layout) -> list[str]:
    """The backups of the stores that were at this path before the present one, newest first."""
    identity = read_identity(layout)
    own = project_folder(layout.root, identity.store_id) if identity else None
    written = {}
    for folder in glob.glob(glob.escape(project_folder(layout.root, "")) + "*"):
        copy = Stream(os.path.join(folder, "backup"), "records")
        if folder != own and (segments := copy.segments()):
            written[os.path.dirname(copy.folder)] = os.path.getmtime(copy.path(segments[-1]))
    return sorted(written, key=written.__getitem__, reverse=True)
