"""The one eraser. Forgetting, deleting a session and importing a tombstone all end in `finish`.

A record's text is in many places (journal, v1 files, index, backups, logs and more), and no transaction
covers them all. Worse, some copies can be found only by their text, which is gone once the journal is erased.
So erasing works like a write-ahead log:

1. `begin` durably writes the ids and the texts to `journal/forgetting.json`.
2. `finish` erases each place in turn. Every step is idempotent.
3. The places are searched for the texts once more (`remains.py`).
4. The file is removed only after every place has succeeded, and that search has found nothing.

After a crash or a failure the file is still there, and `ctx reconcile` or the next erasure runs `finish`
again. The journal goes first, because its tombstones stop any surviving copy from being imported again.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import CtxError, StoreDamaged, Unavailable
from ctx_runtime.base.system import list_folder, read_file, remove_file, replace_file, sync_folder
from ctx_runtime.erasure import requests
from ctx_runtime.erasure.copies import (
    ErasedContent,
    drop_queued_writes,
    files_under,
    is_live_database,
    scrub_files,
)
from ctx_runtime.erasure.features import REGISTERED, FeatureCopies
from ctx_runtime.erasure.remains import Remains, look_again
from ctx_runtime.erasure.requests import pending_path
from ctx_runtime.erasure.selection import (
    DISTINCTIVE_LENGTH,
    Target,
    by_ids,
    claims_of,
    turns_quoting,
    words_of,
)
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.conversation import conversation_id
from ctx_runtime.model.convert import OPTIONAL, Json, from_json, to_json
from ctx_runtime.model.events import StreamName
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.kinds import SNAPSHOT, TURN
from ctx_runtime.model.turn import DIGEST_PREFIX
from ctx_runtime.search.embedding import vector_file
from ctx_runtime.store.creation import OWN_NAMES, V1_NAMES
from ctx_runtime.store.home import is_user_store
from ctx_runtime.store.index.failures import STORAGE_FAILURES
from ctx_runtime.store.index.scans import line_positions, with_id
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.journal.backup import all_backups
from ctx_runtime.store.proxy_files import every_addition, has_proxy_files
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1 import file_format
from ctx_runtime.text.terms import terms
from ctx_runtime.workspace.anchors.cache import erase_findings
from ctx_runtime.workspace.layout import Layout, linked_worktrees


@frozen
class PendingErasure:
    """The content of `journal/forgetting.json`: all that is still to be erased."""

    records: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    # In the user's store: what the Memories claimed, which any project may have been told.
    claims: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    # Deleted sessions, whose prompts' words go too.
    sessions: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    format_version: Literal[1] = 1

    @property
    def content(self) -> ErasedContent:
        return ErasedContent(frozenset(self.records + self.turns), self.texts)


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
    """Record the targets as pending, with any that an interruption left. `finish` then completes the work."""
    with store.transaction():
        revisions = [revision for target in targets for revision in _revisions(store, target)]
    claims = [claim for r in revisions for claim in claims_of(r)] if is_user_store(store.index.root) else []
    # An anchor's terms are single words of the claim, which other records share.
    texts = [*words_of([r | {"anchors": []} for r in revisions]), *filter(None, [query])]
    return _add_pending(store.layout, targets, texts=texts, claims=claims)


def accept_requests(store: Store) -> PendingErasure | None:
    """Add the erasure requests from the user's store to this project's pending erasure, and return it."""
    for path in requests.waiting_in(store.layout):
        claims = requests.claims_in(path)
        with store.transaction():
            turns = turns_quoting(store.index, claims)
        _add_pending(store.layout, turns, texts=claims)
        remove_file(path)
    return read_pending(store.layout)


def begin_session(store: Store, session: str) -> PendingErasure:
    """Like `begin`, for a whole session. Its turns are erased by id, and their texts are not searched for."""
    turns = [Target(turn_id, TURN.name, "") for turn_id in Turns(store.index).ids(session)]
    return _add_pending(store.layout, turns, sessions=[session])


def follow_tombstones(store: Store, stream: StreamName, ids: Collection[str]) -> int:
    """Erase what another store has forgotten, as `ctx forget` would, and say how many of them were here.

    An id that is not here gets a tombstone too, so that it cannot arrive later.
    """
    present = {
        key: rows[0].kind for key in ids if stream != "activity" and (rows := with_id(store.index, key))
    }
    # A Snapshot goes only with its Context.
    targets = by_ids(store.index, (key for key, kind in present.items() if kind is not SNAPSHOT))
    if absent := [key for key in ids if key not in present]:
        store.erase(stream, absent)
    if targets or read_pending(store.layout):
        finish(store, begin(store, targets, None))
    return len(present)


def places(pending: PendingErasure) -> dict[str, Callable[[Store, PendingErasure], None]]:
    """The steps, in order: the index after all that writes to it, backups after all that may quarantine."""
    found: dict[str, Callable[[Store, PendingErasure], None]] = {
        "journal": _journal,
        "v1 files": _v1_files,
        **{copies.name: partial(_of_feature, copies) for copies in REGISTERED},
        "index": _index,
        "vectors": lambda store, pending: vector_file.erase(store.layout, pending.content.ids),
        "backups": _backups,
        "inbox": _inbox,
        "logs": _logs,
    }
    if has_proxy_files():
        found["proxy"] = _proxy
    if pending.claims:
        found["projects"] = lambda _, pending: requests.send_to_projects(pending.records, pending.claims)
    return found


def finish(store: Store, pending: PendingErasure) -> tuple[list[Receipt], Remains]:
    """Erase every place, with a receipt for each. A failure stops the rest only if it is the journal's."""
    receipts, remains = [], Remains()
    for place, erase in places(pending).items():
        try:
            erase(store, pending)
            receipts.append(Receipt(place, "erased"))
        except (CtxError, *STORAGE_FAILURES) as error:
            receipts.append(Receipt(place, "failed", str(error)))
            if place == "journal":
                break
    if all(receipt.status == "erased" for receipt in receipts):
        remains = look_again(store, pending.texts)
        cause = "the text is still there; take it out, or delete the file"
        receipts += (Receipt(path, "failed", cause) for path in remains.missed)
    if all(receipt.status == "erased" for receipt in receipts):
        remove_file(pending_path(store.layout))
        sync_folder(store.layout.journal)
    return receipts, remains


def _add_pending(layout: Layout, targets: Sequence[Target], **added: Sequence[str]) -> PendingErasure:
    """Durably extend the pending erasure. The keywords name fields of `PendingErasure`."""
    added |= {stream: [t.id for t in targets if t.stream == stream] for stream in ("records", "turns")}
    pending = read_pending(layout) or PendingErasure()
    for name, values in added.items():
        union: Any = tuple(dict.fromkeys([*getattr(pending, name), *values]))
        pending = evolve(pending, **{name: union})
    replace_file(pending_path(layout), [compact_json(to_json(pending))], mode=0o600)
    return pending


def _revisions(store: Store, target: Target) -> Iterator[Json]:
    """Every revision of the target in the journal, since a copy elsewhere may be of any of them."""
    for segment, offset in line_positions(store.index, target.stream, target.id):
        body = store.streams[target.stream].line_at(segment, offset).body or {}
        yield body.get("record") or body.get("turn") or {}


def _journal(store: Store, pending: PendingErasure) -> None:
    store.erase("records", pending.records)
    store.erase("turns", pending.turns)
    for conversation in map(conversation_id, pending.sessions):
        store.erase_prompts(conversation, partial(_is_in, conversation))
    # The few words that are kept of a prompt go if any of them is a word of what is forgotten.
    if forgotten := {term for text in pending.texts for term in terms(text)}:
        store.erase_prompts(PROMPT_SEEN, lambda prompt: not forgotten.isdisjoint(terms(prompt["intent"])))


def _v1_files(store: Store, pending: PendingErasure) -> None:
    layout = store.layout
    if not store.write_v1_files():
        raise Unavailable("the TypeScript tool holds its lock on them")
    for name in set(list_folder(layout.path("contexts"))).intersection(pending.records):
        scrub_files(files_under(layout.path(f"contexts/{name}")), pending.content)
        with suppress(OSError):
            os.rmdir(layout.path(f"contexts/{name}/snaps"))
            os.rmdir(layout.path(f"contexts/{name}"))
    # What an interrupted write, an editor or a sync tool has left beside them.
    live = {*map(layout.path, (*file_format.all_files(layout), *V1_NAMES, *OWN_NAMES))}
    stems = tuple(name.removesuffix(".json") for name in (*V1_NAMES, *OWN_NAMES) if name.endswith(".json"))
    beside = [
        layout.path(name) for name in list_folder(layout.folder) if name.startswith(stems) and ".json" in name
    ]
    found = (*filter(os.path.isfile, beside), *files_under(layout.path("contexts")))
    scrub_files([path for path in found if path not in live], pending.content)


def _index(store: Store, _: PendingErasure) -> None:
    if not store.index.wipe_deleted():
        raise Unavailable("a reader still holds its write-ahead log open")
    erase_findings(store.layout)
    # A sync tool's conflict copies of it.
    for path in files_under(store.layout.cache):
        if ".sqlite" in os.path.basename(path) and not is_live_database(path):
            remove_file(path)
    remove_file(store.layout.watchlist)


def _backups(store: Store, pending: PendingErasure) -> None:
    layout = store.layout
    live = {stream.path(segment) for stream in store.streams.values() for segment in stream.segments()}
    live.update((layout.identity, pending_path(layout), *requests.waiting_in(layout)))
    for folder in (layout.quarantine, layout.journal, *all_backups(layout)):
        copies = (
            path for path in files_under(folder) if path not in live and os.path.basename(path) != "root"
        )
        scrub_files(copies, pending.content)


def _inbox(store: Store, pending: PendingErasure) -> None:
    for root in (store.layout.root, *linked_worktrees(store.layout.root)):
        drop_queued_writes(list(files_under(Layout(root).inbox)), pending.content)


def _logs(store: Store, pending: PendingErasure) -> None:
    logs = [path for path in files_under(store.layout.run) if ".log" in os.path.basename(path)]
    scrub_files(logs, pending.content, in_place=True)


def _proxy(_: Store, pending: PendingErasure) -> None:
    ids, texts = pending.content.ids, [text for text in pending.texts if len(text) >= DISTINCTIVE_LENGTH]
    # A digest is made from many turns, and names only the first.
    prefixes = (DIGEST_PREFIX,) if pending.turns else ()
    for path, addition in every_addition():
        if (
            addition is None
            or any(key in ids or key.startswith(prefixes) for key in addition.records)
            or any(text in addition.text for text in texts)
        ):
            remove_file(path)


def _is_in(conversation: str, prompt: Json) -> bool:
    return prompt.get("conversation") == conversation


def _of_feature(copies: FeatureCopies, store: Store, pending: PendingErasure) -> None:
    copies.erase(store, pending.records)
