"""Compile a Manifest or a Context Pack, and expand one of its items."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.compiler.compilation import compile_manifest
from ctx_runtime.compiler.intent import Compile
from ctx_runtime.compiler.manifest import Item, Manifest
from ctx_runtime.compiler.pack import Pack, compile_pack
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, Strict
from ctx_runtime.model.identity import canonical_json
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.id_prefixes import RECORD_ID
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.text.strings import chars, cut

Level = Literal["structured", "evidence"]


@frozen(kw_only=True)
class Expand(Strict):
    manifest_hash: str
    level: Level
    compile: Compile = field(factory=Compile, metadata=RECORD_ID)
    candidate_id: str | None = None
    item_hash: str | None = None
    max_chars: int | None = field(default=None, validator=not_negative)


@frozen
class ExpandBudget:
    requested_chars: int | None
    used_chars: int
    remaining_chars: int | None
    truncated: bool


@frozen(kw_only=True)
class Expansion:
    status: Literal["complete", "partial"]
    project_root: str
    manifest_hash: str
    candidate_id: str
    item_hash: str
    previous_level: str
    requested_level: Level
    resolved_level: Level
    source: Json
    content: Json | None
    text: str
    budget: ExpandBudget
    provenance: Json


@operation("manifest.compile", "read", counted_as="compile")
def compile_context(store: Reader, caller: Caller, request: Compile) -> Manifest:
    """Compile the task and the Memory relevant to a query into one text, within a budget."""
    return _cached(store, compile_manifest(store, caller, request))


@operation("manifest.expand", "read", counted_as="expand")
def expand(store: Reader, caller: Caller, request: Expand) -> Expansion:
    """Show one item of a Manifest in full."""
    if not request.candidate_id and not request.item_hash:
        raise InvalidRequest("say which item to expand, with --candidate-id or --item-hash")
    item = _chosen(_selected(store, caller, request), request)
    content = item.content
    if request.level == "evidence":
        of_task = item.source["kind"] == "current-context"
        content = content | (
            {"source": item.source} if of_task else {"provenance": item.source["provenance"]}
        )
    whole = canonical_json(content)
    text = whole if request.max_chars is None else cut(whole, request.max_chars)
    left = None if request.max_chars is None else request.max_chars - chars(text)
    return Expansion(
        status="complete" if text == whole else "partial",
        project_root=store.root,
        manifest_hash=request.manifest_hash,
        candidate_id=item.candidate_id,
        item_hash=item.item_hash,
        previous_level=item.level,
        requested_level=request.level,
        resolved_level=request.level,
        source=item.source,
        content=content if text == whole else None,
        text=text,
        budget=ExpandBudget(request.max_chars, chars(text), left, text != whole),
        provenance=item.source["provenance"],
    )


def _selected(store: Reader, caller: Caller, request: Expand) -> tuple[Item, ...]:
    remembered = store.project.manifests.get((request.manifest_hash, store.meta(LAST_CHANGE)))
    if isinstance(remembered, tuple):
        return remembered
    manifest = compile_manifest(store, caller, request.compile)
    if manifest.identity.manifest_hash != request.manifest_hash:
        raise InvalidRequest(
            "that Manifest hash is stale: the store has changed, or the compile options differ; compile again"
        )
    return manifest.selected


def _chosen(selected: tuple[Item, ...], request: Expand) -> Item:
    begun = [
        item
        for item in selected
        if item.candidate_id.startswith(request.candidate_id or "")
        and item.item_hash.startswith(request.item_hash or "")
    ]
    found = [item for item in begun if item.candidate_id == request.candidate_id] or begun
    asked = " and ".join(filter(None, (request.candidate_id, request.item_hash)))
    if len({item.item_hash for item in found}) > 1:
        raise InvalidRequest(f"more than one id begins with {asked[:80]!r}; give more of it")
    if found:
        return found[0]
    raise NotFound(f"the Manifest has no selected item {asked}; take one from its `selected` list")


@operation("pack.compile", "read", needs_index=True)
def pack(store: Reader, caller: Caller, request: Pack) -> Manifest:
    """Compile the task, the pins and the state of a conversation into one text of a fixed size."""
    return _cached(store, compile_pack(store, caller, request))


def _cached(store: Reader, manifest: Manifest) -> Manifest:
    """Cache the Manifest's items until the store changes, so that `expand` need not compile again."""
    key = (manifest.identity.manifest_hash, store.meta(LAST_CHANGE))
    store.project.manifests.put(key, manifest.selected)
    return manifest
