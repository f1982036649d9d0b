"""The time by which things may be destroyed, as by retention and expiry.

A clock can be a year ahead for a moment, and one reading cannot tell that from a year's absence. So a reading
more than a day past the last one is doubted, until a reading at least a day later bears it out. After a real
absence, old data goes a visit late. The readings are kept in the index, so a rebuild costs the same delay.
"""

from ctx_runtime.base import clock
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index

DAY = 86400
_KEY = "clock"


def believed_time(store: Reader, now: str) -> str:
    """`now`, or the latest reading before it that has been borne out."""
    return _after_reading(store, now)[0]


def note_time(index: Index, now: str) -> None:
    index.set_meta(_KEY, _after_reading(index, now))


def _after_reading(store: Reader, now: str) -> tuple[str, str | None]:
    """The reading that is believed, and the one that is doubted."""
    if (noted := store.meta(_KEY)) is None:
        identity = read_identity(store.project.layout)
        noted = identity.created_at if identity else now, None
    believed, doubted = noted
    if now <= clock.seconds_after(believed, DAY):
        return now, None
    if doubted is None or now < doubted:
        return believed, now
    return (doubted, now) if now >= clock.seconds_after(doubted, DAY) else (believed, doubted)
