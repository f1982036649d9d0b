"""Look again after erasing: search every place that ctx has written for the erased texts.

Each step of an erasure removes what it knows of. This search knows nothing of formats, so it finds what a
step has missed. A text that another record holds too is expected everywhere, and then that record is named.

The databases are not opened as files, since closing one would drop SQLite's locks. They are built from
the journal.
"""

import os
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from ctx_runtime.erasure.copies import ErasedContent, files_under, is_live_database
from ctx_runtime.erasure.features import REGISTERED
from ctx_runtime.erasure.selection import DISTINCTIVE_LENGTH
from ctx_runtime.store.journal.backup import all_backups, living_copies
from ctx_runtime.store.journal.salvage import pieces_of
from ctx_runtime.store.outside_places import checkouts, outside_places
from ctx_runtime.store.proxy_files import ProxyFiles
from ctx_runtime.store.store import Store
from ctx_runtime.workspace.layout import Layout

# Each costs a pass over the files. A step that misses a place misses it for every text.
_MOST_TEXTS = 16
_MOST_NAMED = 40
_CHUNK_BYTES = 8 << 20


@frozen
class Remains:
    # Other records and turns that hold one of the texts, in any revision.
    holders: tuple[str, ...] = ()
    # Files of the store that should have lost a text, and have not.
    missed: tuple[str, ...] = ()
    # Files and folders that hold one, and that are not ctx's to change.
    beyond_reach: tuple[str, ...] = ()


def look_again(store: Store, texts: Sequence[str]) -> Remains:
    distinctive = [text for text in texts if len(text) >= DISTINCTIVE_LENGTH]
    sampled = distinctive[:: -(-len(distinctive) // _MOST_TEXTS) or 1]
    spellings = {text: _spellings(text) for text in sampled}
    holders: dict[str, None] = {}
    explained = set[str]()
    for text, record_id in _in_the_journal(store, spellings):
        explained.add(text)
        holders[record_id] = None
    unexplained = [form for text in sampled if text not in explained for form in spellings[text]]
    everything = [form for forms in spellings.values() for form in forms]
    erased, kept = _files_of_the_store(store)
    copies = (f"the copy of this project in {root}" for root in living_copies(store.layout))
    found = (*_holding(kept, unexplained), *_holding(outside_places(store.layout).exports, everything))
    return Remains(
        tuple(holders)[:_MOST_NAMED],
        tuple(_holding(erased, unexplained)),
        (*copies, *found[:_MOST_NAMED]),
    )


def _spellings(text: str) -> list[bytes]:
    return [form.lower() for form in ErasedContent(frozenset(), (text,)).spellings("utf-8")]


def _in_the_journal(store: Store, spellings: dict[str, list[bytes]]) -> Iterator[tuple[str, str]]:
    """Each text that is still there, with the id of a record or turn that holds it."""
    for stream in (store.streams["records"], store.streams["turns"]) if spellings else ():
        for segment in stream.segments():
            with open(stream.path(segment), "rb") as file:
                data = file.read()
            folded = data.lower()
            for text, forms in spellings.items():
                if any(form in folded for form in forms):
                    held = (raw for raw in data.splitlines(True) if any(f in raw.lower() for f in forms))
                    yield from ((text, line.record_id) for raw in held for _, line in pieces_of(raw) if line)


def _files_of_the_store(store: Store) -> tuple[list[str], list[str]]:
    """Those that erasing must have cleaned, and those that may hold another store's or the user's words."""
    layout, listed = store.layout, outside_places(store.layout)
    roots = checkouts(layout)
    chosen = {*listed.folders, *listed.team_folders, *(copies.folder(store.index) for copies in REGISTERED)}
    folders = [os.path.join(root, folder) for root in roots for folder in filter(None, chosen)]
    folders += [layout.folder, *all_backups(layout), *(Layout(root).run for root in roots)]
    folders.append(ProxyFiles(layout.root).folder)
    cleaned = (layout.journal, layout.cache, layout.path("contexts"), store.backup.copy.folder)
    within = tuple(os.path.join(path, "") for path in (*cleaned, *(Layout(root).run for root in roots)))
    passed_over = (layout.lock, os.path.join(layout.journal, "forgetting"))
    erased, kept = list[str](), list[str]()
    for path in dict.fromkeys(path for folder in folders for path in files_under(folder)):
        if not path.startswith(passed_over) and not is_live_database(path):
            is_v1 = os.path.dirname(path) == layout.folder and path.endswith(".json")
            is_activity = path.startswith(store.streams["activity"].folder)
            (erased if is_v1 or (path.startswith(within) and not is_activity) else kept).append(path)
    return erased, kept


def _holding(paths: Iterable[str], forms: Sequence[bytes]) -> Iterator[str]:
    """A file that cannot be read counts, since nothing shows that it is clean."""
    overlap = max(map(len, forms), default=0)
    for path in filter(os.path.isfile, paths) if forms else ():
        try:
            with open(path, "rb") as file:
                window = b""
                while chunk := file.read(_CHUNK_BYTES):
                    window = window[-overlap:] + chunk.lower()
                    if any(form in window for form in forms):
                        yield path
                        break
        except FileNotFoundError:
            continue
        except OSError:
            yield path
