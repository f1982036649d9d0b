"""Compute the events that import or remove a document.

A passage's id is a hash of its headings and text, and its line numbers are stored on the Document. So an edit
near the top of a file writes only the passages that changed, and not every one that moved.
"""

from collections import Counter
from collections.abc import Collection

from attrs import frozen

from ctx_runtime.library.catalogue import id_for, next_revision, nth_id
from ctx_runtime.library.chunks import split_document
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.kinds import DOCUMENT, PASSAGE
from ctx_runtime.model.library import REPO_COMMITS, REPO_DOCS, Document, Passage, Placement
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.secrets import looks_secret, without_private


@frozen
class DocumentImport:
    document: Document
    events: tuple[Event, ...] = ()
    added: int = 0
    removed: int = 0


def import_text(
    store: Reader,
    source_id: str,
    name: str,
    text: str,
    now: str,
    *,
    loaded_by: tuple[str, ...] = (),
    origin: str | None = None,
    forgotten: Collection[str] | None = None,
) -> DocumentImport:
    """Given the ids of the `forgotten` documents, it leaves out the passages that were forgotten."""
    document_id = id_for(store, DOCUMENT.prefix, source_id, name)
    placements, added, occurrences = [], [], Counter[object]()
    for headings, words, first, last in split_document(name, text):
        occurrences[headings, words] += 1
        if forgotten is not None and _was_forgotten(store, [document_id, *forgotten], headings, words):
            continue
        passage = Passage(
            passage_id=id_for(
                store, PASSAGE.prefix, document_id, headings, words, occurrences[headings, words]
            ),
            document_id=document_id,
            source_id=source_id,
            headings=headings,
            text=words,
            updated_at=now,
        )
        placements.append(Placement(passage.key, first, last))
        if revised := next_revision(store, passage):
            added.append(stored("added", revised))
    removed = _passages_removed(store, document_id, {place.passage_id for place in placements}, now)
    draft = Document(
        document_id=document_id,
        source_id=source_id,
        name=name,
        sha256=sha256(text.encode()),
        placements=tuple(placements),
        holds_secret=looks_secret(text),
        holds_private=source_id in (REPO_DOCS, REPO_COMMITS) or without_private(text) != text,
        loaded_by=loaded_by,
        origin=origin,
        updated_at=now,
    )
    document = next_revision(store, draft)
    events = (*added, *removed, *([stored("added", document)] if document else ()))
    return DocumentImport(draft, events, len(added), len(removed))


def remove_document(store: Reader, document: Document, now: str) -> list[Event]:
    removed = document.revised(status="removed", placements=(), updated_at=now)
    return [*_passages_removed(store, document.key, (), now), stored("removed", removed)]


def repeats_forgotten(store: Reader, name: str, text: str, document_ids: Collection[str]) -> bool:
    """Whether the text has a passage that was forgotten with one of these documents."""
    return any(
        _was_forgotten(store, document_ids, piece.headings, piece.text)
        for piece in split_document(name, text)
    )


def _was_forgotten(
    store: Reader, document_ids: Collection[str], headings: tuple[str, ...], words: str
) -> bool:
    """The text is gone, but a passage's id follows from it, and the tombstone keeps the id."""
    return any(store.is_forgotten(nth_id(PASSAGE.prefix, 0, key, headings, words, 1)) for key in document_ids)


def _passages_removed(store: Reader, document_id: str, kept: Collection[str], now: str) -> list[Event]:
    return [
        stored("removed", passage.revised(status="removed", headings=(), text="", updated_at=now))
        for passage in store.records(Passage, status="active", owner=document_id)
        if passage.key not in kept
    ]
