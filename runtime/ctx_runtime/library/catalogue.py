"""Derive the ids of imported records, and look up sources and documents by name."""

import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import Any, TypeVar

from attrs import evolve

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.base.settings import PROMPT_SOURCES
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.library import Document, DocumentSource, Imported
from ctx_runtime.operations.id_prefixes import whole_id
from ctx_runtime.store.index.reader import Reader

R = TypeVar("R", bound=Imported)


def id_for(store: Reader, prefix: str, *identity: object) -> str:
    """Derive an id from `identity`, so that importing the same thing again updates one record.

    A forgotten id can never be reused, so a counter in the hash moves on to the next free one.
    """
    ids = (nth_id(prefix, attempt, *identity) for attempt in count())
    return next(record_id for record_id in ids if not store.is_forgotten(record_id))


def nth_id(prefix: str, attempt: int, *identity: object) -> str:
    return f"{prefix}{content_hash([*identity, attempt])[:16]}"


def next_revision(store: Reader, draft: R) -> R | None:
    """Seal the draft as the next revision of the stored record. None if its content is unchanged."""
    held = store.stored_version(draft)
    if held is None:
        return draft.sealed()
    kept: dict[str, Any] = {
        name: getattr(held, name)
        for name in ("revision", "parent_revision", "earlier_revisions", "unknown_keys")
    }
    draft = evolve(draft, **kept)
    return None if evolve(draft, updated_at=held.updated_at) == held else draft.sealed()


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def sources(store: Reader) -> list[DocumentSource]:
    return sorted(store.records(DocumentSource, status="active"), key=lambda source: folded(source.name))


def find_source(store: Reader, name: str) -> DocumentSource | None:
    return next((s for s in sources(store) if folded(name) in (folded(s.name), s.source_id)), None)


def require_source(store: Reader, name: str) -> DocumentSource:
    if source := find_source(store, name) or find_source(store, whole_id(store, name)):
        return source
    raise NotFound(f"there is no source {name[:80]!r}; `ctx kb sources` lists them")


def chosen_sources(store: Reader, names: Sequence[str]) -> list[DocumentSource]:
    """Resolve source names for a read, where an unambiguous beginning of a name is enough."""
    if not names or not all(name.strip() for name in names):
        raise InvalidRequest("name at least one source; `ctx kb sources` lists them")
    chosen = []
    for name in names:
        alike = [source for source in sources(store) if folded(source.name).startswith(folded(name))]
        if len(alike) > 1 and not find_source(store, name):
            raise InvalidRequest(f"{name!r} could be {' or '.join(s.name for s in alike)}; say which")
        chosen.append(alike[0] if len(alike) == 1 else require_source(store, name))
    return list({source.source_id: source for source in chosen}.values())


def prompt_sources(store: Reader) -> list[DocumentSource]:
    names = {folded(name) for name in store.settings[PROMPT_SOURCES].split(",") if name.strip()}
    return [source for source in sources(store) if folded(source.name) in names] if names else []


def documents(store: Reader, source: DocumentSource) -> list[Document]:
    return sorted(store.records(Document, status="active", owner=source.source_id), key=lambda d: d.name)


def require_document(store: Reader, name: str, source_name: str | None) -> Document:
    """By id, or by name if only one source has a document of that name."""
    among = [require_source(store, source_name)] if source_name is not None else sources(store)
    found = [(s, d) for s in among for d in documents(store, s) if name in (d.document_id, d.name)]
    if len(found) > 1:
        holders = " and ".join(source.name for source, _ in found)
        raise InvalidRequest(f"{holders} each have a document {name!r}; choose with --source")
    if not found and (document_id := whole_id(store, name)) != name:
        return require_document(store, document_id, source_name)
    if not found:
        raise NotFound(f"there is no document {name[:200]!r}; `ctx kb documents` lists them")
    return found[0][1]
