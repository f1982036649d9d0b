"""Knowledge bases: imported reference text, grouped in sources."""

import unicodedata
from typing import Literal

from attrs import evolve, field, frozen, validators

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.library import catalogue, ingest
from ctx_runtime.library.citations import Citations, cite
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.kinds import SOURCE
from ctx_runtime.model.library import Document, DocumentSource, Passage
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.id_prefixes import whole_id
from ctx_runtime.operations.table import HandlerResult, NoArguments, operation
from ctx_runtime.store.index.reader import Reader

DOCUMENT_LIMIT = 16 * 1024 * 1024
# Each source is a partition of the index, and the vector file numbers partitions in one byte.
_MOST_SOURCES = 200
_SECRET_WARNING = "it seems to hold a secret, which is kept as it is and is masked in prompts"


@frozen(kw_only=True)
class CreateSource(Strict):
    name: str = field(validator=not_blank)
    description: str | None = None


@frozen(kw_only=True)
class ImportDocument(Strict):
    source: str = field(validator=not_blank)
    name: str = field(validator=not_blank)
    text: str
    create_source: bool = False
    # Tells the folders outside the project apart, for a client that must not give two of them one name.
    origin: str | None = field(
        default=None, validator=validators.optional(validators.matches_re("[0-9a-f]{16}"))
    )


@frozen(kw_only=True)
class ListDocuments(Strict):
    source: str | None = None


@frozen(kw_only=True)
class ShowDocument(Strict):
    document: str = field(validator=not_blank)
    source: str | None = None


@frozen(kw_only=True)
class QueryDocuments(Strict):
    query: str = field(validator=not_blank)
    sources: tuple[str, ...] | None = None
    limit: int = field(default=5, validator=not_negative)


@frozen(kw_only=True)
class Remove(Strict):
    document: str | None = field(default=None, validator=not_blank)
    source: str | None = field(default=None, validator=not_blank)


@frozen
class ChooseSources(Strict):
    sources: tuple[str, ...] = ()


@frozen
class SourceSummary:
    source_id: str
    name: str
    description: str
    documents: int
    in_prompts: bool


@frozen
class Sources:
    sources: tuple[SourceSummary, ...]


@frozen
class DocumentSummary:
    document_id: str
    source: str
    name: str
    sha256: str
    passages: int
    updated_at: str
    origin: str | None = field(default=None, metadata=OPTIONAL)


@frozen
class Documents:
    documents: tuple[DocumentSummary, ...]


@frozen
class PlacedText:
    passage_id: str
    headings: tuple[str, ...]
    first_line: int
    last_line: int
    text: str


@frozen
class ShownDocument:
    document: DocumentSummary
    passages: tuple[PlacedText, ...]


@frozen
class ImportResult:
    document_id: str
    status: Literal["added", "updated", "unchanged"]
    passages_added: int
    passages_removed: int
    passages_kept: int


@frozen
class Removed:
    sources_removed: int
    documents_removed: int


@operation("kb.create", "write")
def create(store: Reader, caller: Caller, request: CreateSource) -> HandlerResult[SourceSummary]:
    """Create a source, or change its description."""
    source = catalogue.find_source(store, request.name) or _new_source(store, caller, request.name)
    if request.description is not None:
        source = evolve(source, description=request.description.strip(), updated_at=caller.now)
    return HandlerResult(_source_summary(store, source), _if_changed(store, source))


@operation("kb.sources", "read", needs_index=True)
def list_sources(store: Reader, caller: Caller, request: NoArguments) -> Sources:
    """List the sources of documents."""
    return Sources(tuple(_source_summary(store, source) for source in catalogue.sources(store)))


@operation("kb.choose", "read", needs_index=True)
def choose(store: Reader, caller: Caller, request: ChooseSources) -> Sources:
    """Resolve names to sources. An empty or ambiguous choice is refused."""
    chosen = catalogue.chosen_sources(store, request.sources)
    return Sources(tuple(_source_summary(store, source) for source in chosen))


@operation("kb.import", "write", text_limit=DOCUMENT_LIMIT)
def import_document(store: Reader, caller: Caller, request: ImportDocument) -> HandlerResult[ImportResult]:
    """Import one document, or replace what has changed in it."""
    name = unicodedata.normalize("NFC", request.name.strip())
    if len(name) > 1024 or not name.isprintable():
        raise InvalidRequest("a document's name is up to 1,024 printable characters")
    if "\0" in request.text:
        raise InvalidRequest(f"{name} is not text; convert it to Markdown or plain text first")
    source = catalogue.find_source(store, request.source)
    if source is None and not request.create_source:
        source = catalogue.find_source(store, whole_id(store, request.source))
    if source is None and not request.create_source:
        raise NotFound(f"there is no source {request.source[:80]!r}; add --create-source to make it")
    source = source or _new_source(store, caller, request.source)
    _require_own(source)
    text = request.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InvalidRequest(f"{name} is empty")
    imported = ingest.import_text(store, source.key, name, text, caller.now, origin=request.origin)
    held = store.find(Document, imported.document.key)
    result = ImportResult(
        imported.document.key,
        "added" if not held or held.status == "removed" else "updated" if imported.events else "unchanged",
        imported.added,
        imported.removed,
        len(imported.document.placements) - imported.added,
    )
    notices = {"name": name} | ({"warning": _SECRET_WARNING} if imported.document.holds_secret else {})
    return HandlerResult(result, [*_if_changed(store, source), *imported.events], notices)


@operation("kb.documents", "read", needs_index=True)
def list_documents(store: Reader, caller: Caller, request: ListDocuments) -> Documents:
    """List the imported documents."""
    named = request.source is not None
    among = catalogue.chosen_sources(store, [request.source or ""]) if named else catalogue.sources(store)
    return Documents(tuple(_summary(store, d) for s in among for d in catalogue.documents(store, s)))


@operation("kb.show", "read", needs_index=True)
def show(store: Reader, caller: Caller, request: ShowDocument) -> ShownDocument:
    """Show one document's passages, in order."""
    document = catalogue.require_document(store, request.document, request.source)
    passages = (
        PlacedText(passage.key, passage.headings, place.first_line, place.last_line, passage.text)
        for place in document.placements
        if (passage := store.find(Passage, place.passage_id))
    )
    return ShownDocument(_summary(store, document), tuple(passages))


@operation("kb.query", "read", needs_index=True)
def query(store: Reader, caller: Caller, request: QueryDocuments) -> Citations:
    """Search the imported documents. Each hit cites its document, heading and lines."""
    if request.sources is None:
        return cite(store, request.query, catalogue.sources(store), request.limit)
    return cite(store, request.query, catalogue.chosen_sources(store, request.sources), request.limit)


@operation("kb.remove", "write")
def remove(store: Reader, caller: Caller, request: Remove) -> HandlerResult[Removed]:
    """Remove a document, or a source with all its documents."""
    if request.document:
        document = catalogue.require_document(store, request.document, request.source)
        _require_own(document)
        return HandlerResult(Removed(0, 1), ingest.remove_document(store, document, caller.now))
    if not request.source:
        raise InvalidRequest("name a document, or give --source to remove a whole source")
    source = catalogue.require_source(store, request.source)
    _require_own(source)
    documents = catalogue.documents(store, source)
    events = [
        event for document in documents for event in ingest.remove_document(store, document, caller.now)
    ]
    events.append(stored("removed", source.revised(status="removed", updated_at=caller.now)))
    return HandlerResult(Removed(1, len(documents)), events)


def _require_own(record: Document | DocumentSource) -> None:
    if record.is_derived:
        raise InvalidRequest(
            f"{record.name} follows the repository, so the change would be undone; list a file in "
            f".contextignored, run `ctx forget {record.key}`, or set kb.repository to false"
        )


def _new_source(store: Reader, caller: Caller, name: str) -> DocumentSource:
    name = name.strip()
    if len(name) > 100 or "," in name or not name.isprintable():
        raise InvalidRequest("a source's name is up to 100 printable characters, with no comma")
    if store.count(DocumentSource.KIND, "active") >= _MOST_SOURCES:
        raise InvalidRequest(f"a project has at most {_MOST_SOURCES} sources; remove one first")
    source_id = catalogue.id_for(store, SOURCE.prefix, catalogue.folded(name))
    return DocumentSource(source_id=source_id, name=name, updated_at=caller.now)


def _if_changed(store: Reader, source: DocumentSource) -> list[Event]:
    revised = catalogue.next_revision(store, source)
    return [stored("added", revised)] if revised else []


def _source_summary(store: Reader, source: DocumentSource) -> SourceSummary:
    in_prompts = any(source.key == other.key for other in catalogue.prompt_sources(store))
    documents = len(catalogue.documents(store, source))
    return SourceSummary(source.key, source.name, source.description, documents, in_prompts)


def _summary(store: Reader, document: Document) -> DocumentSummary:
    source = store.require(DocumentSource, document.source_id).name
    passages = len(document.placements)
    return DocumentSummary(
        document.key,
        source,
        document.name,
        document.sha256,
        passages,
        document.updated_at,
        document.origin,
    )
