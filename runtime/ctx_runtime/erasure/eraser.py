"""Erasing text from every place in which ctx keeps it, in steps that can each be done again.

What is to go is first written to `journal/forgetting.json`, with its texts, since the copies can only be
found by those. That file goes last, so while it exists there is something left to do.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import CtxError, StoreDamaged, Unavailable
from ctx_runtime.base.system import list_folder, read_file, remove_file, replace_file, sync_folder
from ctx_runtime.erasure import requests
from ctx_runtime.erasure.copies import Doomed, drop_letters, files_under, scrub_files
from ctx_runtime.erasure.requests import pending_path
from ctx_runtime.erasure.selection import Target, claims_of, turns_quoting, words_of
from ctx_runtime.mirror.folder import erase_files
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.convert import OPTIONAL, Json, from_json, to_json
from ctx_runtime.model.events import TOMBSTONE, Event
from ctx_runtime.model.identity import compact_json
from ctx_runtime.search.embedding import vector_file
from ctx_runtime.store import recovery
from ctx_runtime.store.journal.backup import earlier_backups
from ctx_runtime.store.store import Store
from ctx_runtime.store.user_store import is_user_store
from ctx_runtime.team.connection import connection_or_none
from ctx_runtime.team.folder_output import leave_tombstones
from ctx_runtime.text.terms import terms
from ctx_runtime.workspace.layout import Layout, linked_worktrees


@frozen
class PendingErasure:
    records: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    # In the user's store: what the Memories claimed, which any project may have been told.
    claims: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    format_version: Literal[1] = 1

    @property
    def doomed(self) -> Doomed:
        return Doomed(frozenset(self.records + self.turns), self.texts)


@frozen
class Receipt:
    place: str
    status: Literal["erased", "failed"]
    cause: str | None = field(default=None, metadata=OPTIONAL)


def read_pending(layout: Layout) -> PendingErasure | None:
    data = read_file(pending_path(layout))
    try:
        return None if data is None else from_json(json.loads(data), PendingErasure)
    except ValueError as fault:
        raise StoreDamaged(
            f"{pending_path(layout)} is unreadable ({fault}); delete it and forget again"
        ) from None


def begin(store: Store, targets: Sequence[Target], query: str | None) -> PendingErasure:
    """Add the targets to whatever an interruption left. From here on, `finish` alone completes it."""
    with store.batch():
        revisions = [revision for target in targets for revision in _revisions(store, target)]
    claims = [claim for r in revisions for claim in claims_of(r)] if is_user_store(store.index) else []
    texts = [*words_of(revisions), *filter(None, [query])]
    return _add_pending(store.layout, targets, texts, claims)


def take_orders(store: Store) -> PendingErasure | None:
    """Add what the user's store has asked of this project to what is pending, and give all of that."""
    for path in requests.waiting_in(store.layout):
        claims = requests.claims_in(path)
        with store.batch():
            turns = turns_quoting(store.index, claims)
        _add_pending(store.layout, turns, claims, ())
        remove_file(path)
    return read_pending(store.layout)


def finish(store: Store, pending: PendingErasure) -> list[Receipt]:
    """One place that fails does not spare the others, unless it is the journal."""
    receipts = []
    for place, erase in (_PLACES | (_BEYOND_THE_USERS_STORE if pending.claims else {})).items():
        try:
            erase(store, pending)
            receipts.append(Receipt(place, "erased"))
        except (CtxError, OSError, sqlite3.Error) as error:
            receipts.append(Receipt(place, "failed", str(error)))
            if place == "journal":
                break
    if all(receipt.status == "erased" for receipt in receipts):
        remove_file(pending_path(store.layout))
        sync_folder(store.layout.journal)
    return receipts


def _add_pending(
    layout: Layout, targets: Sequence[Target], texts: Sequence[str], claims: Sequence[str]
) -> PendingErasure:
    earlier = read_pending(layout) or PendingErasure()
    pending = PendingErasure(
        tuple(dict.fromkeys([*earlier.records, *(t.id for t in targets if t.stream == "records")])),
        tuple(dict.fromkeys([*earlier.turns, *(t.id for t in targets if t.stream == "turns")])),
        tuple(dict.fromkeys([*earlier.texts, *texts])),
        tuple(dict.fromkeys([*earlier.claims, *claims])),
    )
    replace_file(pending_path(layout), [compact_json(to_json(pending))], mode=0o600)
    return pending


def _revisions(store: Store, target: Target) -> Iterator[Json]:
    """A copy may be of any of them."""
    query = "SELECT segment, offset FROM lines WHERE record = ? AND +stream = ?"
    for segment, offset in store.index.db.execute(query, (target.id, target.stream)).fetchall():
        body = store.streams[target.stream].line_at(segment, offset).body or {}
        yield body.get("record") or body.get("turn") or {}


def _journal(store: Store, pending: PendingErasure) -> None:
    store.erase("records", pending.records)
    store.erase("turns", pending.turns)
    _erase_prompts(store, {term for text in pending.texts for term in terms(text)})


def _erase_prompts(store: Store, forgotten_terms: set[str]) -> None:
    """The few words that are kept of a prompt go if any of them is a word of what is forgotten."""
    stream, offsets, seqs = store.streams["activity"], defaultdict(set), []
    for line in (line for batch in stream.batches() for line in batch):
        if (
            line.type == PROMPT_SEEN
            and line.body
            and not forgotten_terms.isdisjoint(terms(line.body["intent"]))
        ):
            offsets[line.segment].add(line.offset)
            seqs.append(line.seq)
    if seqs:
        with store.batch() as batch:
            batch.add([Event("activity", TOMBSTONE, PROMPT_SEEN, {"erased": seqs})])
            store.index.db.executemany("DELETE FROM activity WHERE seq = ?", ((seq,) for seq in seqs))
        for segment, in_segment in offsets.items():
            stream.erase(segment, in_segment)
        recovery.note_stamps(store.index, stream)


def _v1_files(store: Store, pending: PendingErasure) -> None:
    layout = store.layout
    if not store.write_v1_files():
        raise Unavailable("the TypeScript tool holds its lock on them")
    for name in set(list_folder(layout.path("contexts"))).intersection(pending.records):
        scrub_files(files_under(layout.path(f"contexts/{name}")), pending.doomed)
        with suppress(OSError):
            os.rmdir(layout.path(f"contexts/{name}/snaps"))
            os.rmdir(layout.path(f"contexts/{name}"))
    strays = [layout.path(name) for name in list_folder(layout.folder) if name.endswith(".tmp")]
    strays += [path for path in files_under(layout.path("contexts")) if path.endswith(".tmp")]
    scrub_files(strays, pending.doomed)


def _markdown(store: Store, pending: PendingErasure) -> None:
    team = connection_or_none(store.project)
    erase_files(store.index, pending.records, spared=team.folder if team else None)


def _index(store: Store, _: PendingErasure) -> None:
    if not store.index.wipe_deleted():
        raise Unavailable("a reader still holds its log open")


def _vectors(store: Store, pending: PendingErasure) -> None:
    if os.path.exists(path := vector_file.path_of(store.layout)):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchone():
                db.executemany("DELETE FROM vectors WHERE id = ?", ((key,) for key in pending.doomed.ids))


def _backups(store: Store, pending: PendingErasure) -> None:
    layout = store.layout
    for folder in (
        layout.aside,
        layout.path("journal/mending"),
        store.backup.copy.folder,
        *earlier_backups(layout),
    ):
        scrub_files(files_under(folder), pending.doomed)


def _inbox(store: Store, pending: PendingErasure) -> None:
    for root in (store.layout.root, *linked_worktrees(store.layout.root)):
        drop_letters(list(files_under(Layout(root).inbox)), pending.doomed)


def _logs(store: Store, pending: PendingErasure) -> None:
    logs = [path for path in files_under(store.layout.run) if path.startswith(store.layout.log)]
    scrub_files(logs, pending.doomed, in_place=True)


# The index comes after all that writes to it, and the backups after all that may set a file aside.
_PLACES: dict[str, Callable[[Store, PendingErasure], None]] = {
    "journal": _journal,
    "v1 files": _v1_files,
    "Markdown": _markdown,
    "team folder": lambda store, pending: leave_tombstones(store, pending.records),
    "index": _index,
    "vectors": _vectors,
    "backups": _backups,
    "inbox": _inbox,
    "logs": _logs,
}
_BEYOND_THE_USERS_STORE: dict[str, Callable[[Store, PendingErasure], None]] = {
    "projects": lambda _, pending: requests.send_to_projects(pending.records, pending.claims)
}
