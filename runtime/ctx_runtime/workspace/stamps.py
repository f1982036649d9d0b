"""Tell from a file's metadata that it has not changed, without reading it."""

import os
import time

Stamp = tuple[int, int, int, int]

# File times advance in ticks, so a second write within one tick can leave the same stamp.
_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000


def stamp_of(path: str) -> Stamp | None:
    """None for a path that is missing or out of reach."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)


def is_settled(stamp: Stamp) -> bool:
    """Whether any later write must change the stamp. Ask before reading the file, not after."""
    written = max(stamp[0], stamp[1])
    tick = _FINE_TICK_NS if written % 10_000_000 else _COARSE_TICK_NS
    return abs(time.time_ns() - written) > tick
