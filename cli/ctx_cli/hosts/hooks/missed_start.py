"""Remember that a conversation's start was not answered in full, so that its first prompt makes up for it.

After a reboot the service is down and no file is cached. The start hook may then run out of time, or find
only the v1 files, which hold no conversations. The mark is an empty file, since the store was out of reach.
"""

import os

from ctx_runtime.workspace.layout import Layout

_NAME_BYTES = 80
# A conversation that never gets a prompt leaves its mark behind.
_MOST_MARKS = 32


def mark(layout: Layout, session: str | None) -> None:
    from contextlib import suppress

    from ctx_runtime.base.system import (
        list_folder,
        make_folder,
        make_private_folder,
        open_private,
        remove_file,
    )

    with suppress(OSError):
        make_private_folder(layout.run)
        make_folder(layout.missed_starts, below=layout.run)
        marks = [os.path.join(layout.missed_starts, name) for name in list_folder(layout.missed_starts)]
        for old in sorted(marks, key=os.path.getmtime)[:-_MOST_MARKS]:
            remove_file(old)
        os.close(open_private(_path(layout, session), os.O_WRONLY | os.O_CREAT))


def is_marked(layout: Layout, session: str | None) -> bool:
    """A mark that cannot be removed does not count, or every prompt would be a start."""
    return os.path.exists(_path(layout, session)) and os.access(layout.missed_starts, os.W_OK)


def unmark(layout: Layout, session: str | None) -> None:
    try:
        os.unlink(_path(layout, session))
    except OSError:
        return


def _path(layout: Layout, session: str | None) -> str:
    return os.path.join(layout.missed_starts, (session or "-").encode(errors="replace")[-_NAME_BYTES:].hex())
