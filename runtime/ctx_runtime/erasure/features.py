"""The copies that features above the eraser keep, such as the mirror's files and a team's.

The eraser cannot import those features, so each registers itself here. `api.table` loads them all before any
maintenance operation runs, and only those erase.
"""

from collections.abc import Callable, Collection, Iterable

from attrs import frozen

from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.store import Store


@frozen(kw_only=True)
class FeatureCopies:
    # What a receipt calls the place.
    name: str
    # Given the ids of forgotten records. It must be safe to call again.
    erase: Callable[[Store, Collection[str]], None]
    # A folder of the project in which this feature alone may delete.
    folder: Callable[[Reader], str | None] = lambda _: None
    # What else is lost with these records, to warn of beforehand.
    losses: Callable[[Reader, Collection[str]], Iterable[str]] = lambda *_: ()
    # Where copies remain that ctx cannot erase.
    beyond_reach: Callable[[Reader], Iterable[str]] = lambda _: ()


REGISTERED: list[FeatureCopies] = []
