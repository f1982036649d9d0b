"""Compile a Manifest: gather candidates, fit them to the budget, and record what was left out.

The same store and request give the same Manifest hash. `expand` relies on that to find an item again.
"""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve, fields

from ctx_runtime.compiler import candidates
from ctx_runtime.compiler.assembler import Assembly, Fitted, assemble
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.intent import ALL_SECTIONS, Compile, intent_of
from ctx_runtime.compiler.manifest import (
    Budget,
    Exclusion,
    Identity,
    Intent,
    Item,
    Manifest,
    Provenance,
    SectionBudget,
    TokenEstimate,
    Truncation,
    rebuild_manifest_hash,
)
from ctx_runtime.memory.recall import MemoryQuery, RecallResult, recall
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import State
from ctx_runtime.model.convert import json_key, to_json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.tasks.briefs import ResumeSummary
from ctx_runtime.tasks.task import Part, Task, load_task
from ctx_runtime.text.strings import chars, estimate_tokens

NEAREST_MISSES = 50

_STATE_FIELDS = {json_key(field): field.name for field in fields(State)}


def compile_manifest(store: Reader, caller: Caller, request: Compile) -> Manifest:
    task = load_task(store, caller, request.context_id)
    intent = intent_of(store, caller, request, task.context if task else None)
    active_files = (*intent.paths, *(task.state.related_files if task else ()))
    query = MemoryQuery(
        text=intent.query or "",
        limits={"knowledge": request.knowledge_limit, "deadend": request.deadend_limit},
        scope=intent.scope,
        paths=intent.paths,
        files_in_play=active_files,
        misses=NEAREST_MISSES,
        distinct=True,
        recent_activity=request.activity_limit > 0,
    )
    recalled = recall(store, caller, query)
    offered = [
        *(candidates.from_task(task) if task else ()),
        *map(candidates.from_note, task.open_notes(store, request.note_limit) if task else ()),
        *map(candidates.from_hit, recalled.hits),
        *candidates.from_activity(store, intent, active_files, request.activity_limit),
    ]
    return manifest_of(store, task, intent, recalled, assemble(offered, request.max_chars, intent.scenario))


def _item(piece: Fitted) -> Item:
    candidate = piece.candidate
    identity = {
        "candidateId": candidate.id,
        "source": to_json(candidate.source),
        "content": candidate.content,
        "text": piece.text,
    }
    return Item(
        candidate_id=identity["candidateId"],
        section=candidate.section,
        source=identity["source"],
        content=candidate.content,
        text=piece.shown,
        priority=piece.priority,
        score=candidate.score,
        matched_terms=candidate.matched_terms,
        matched_fields=candidate.fields,
        original_chars=chars(piece.text),
        selected_chars=chars(piece.shown),
        truncated=piece.shown != piece.text,
        item_hash=content_hash(identity),
        token_estimate=estimate_tokens(piece.text),
    )


def manifest_of(
    store: Reader, task: Task | None, intent: Intent, recalled: RecallResult, assembly: Assembly
) -> Manifest:
    fitted, text = assembly.pieces, assembly.text
    selected = tuple(_item(piece) for piece in fitted if piece.shown)
    omitted = [piece.candidate for piece in fitted if not piece.shown]
    short = {piece.candidate.section for piece in fitted if piece.shown != piece.text}
    names = [name for name in ALL_SECTIONS if name in intent.requested_sections]
    sections = {name: tuple(item for item in selected if item.section == name) for name in names}
    spent = {name: sum(item.selected_chars for item in items) for name, items in sections.items()}
    budget = Budget(
        intent.budget,
        chars(text),
        intent.budget.total - chars(text),
        {name: SectionBudget(spent[name], spent[name], name in short) for name in names},
    )
    truncation = Truncation(
        truncated=bool(short),
        summary="summary" in short,
        pending="pending" in short,
        decisions="decision" in short,
        risks="risk" in short,
        notes="note" in short,
        knowledge="knowledge" in short,
        deadends="deadend" in short,
        activity="activity" in short,
        candidates_omitted_by_budget=len(omitted),
        candidates_partially_truncated=sum(item.truncated for item in selected),
    )
    tokens = estimate_tokens(text)
    manifest = Manifest(
        status="ready" if task else "no_context",
        project_root=store.root,
        mode=store.project.mode,
        ranked_by=recalled.mode,
        anchor=intent.anchor,
        intent=intent,
        context=task.brief if task else None,
        snapshot=task.snapshot_brief if task else None,
        resume_summary=_summary(task, fitted) if task else None,
        sections={ALL_SECTIONS[name].key: items for name, items in sections.items()},
        selected=selected,
        excluded=_exclusions(omitted, recalled),
        excluded_counts=dict(Counter(recalled.excluded) + Counter(budget=len(omitted))),
        identity=Identity("", tuple(item.item_hash for item in selected), TokenEstimate(tokens, tokens)),
        budget=budget,
        truncation=truncation,
        provenance=_provenance(store, selected),
        text=text,
    )
    digest = rebuild_manifest_hash(to_json(evolve(manifest, sections={}, excluded=())))
    return evolve(manifest, identity=evolve(manifest.identity, manifest_hash=digest))


def _summary(task: Task, fitted: Sequence[Fitted]) -> ResumeSummary:
    granted: dict[Part, int] = {}
    for piece in fitted:
        candidate = piece.candidate
        name, _, index = candidate.suffix.partition(":")
        if piece.shown and candidate.source.kind == "current-context" and name in _STATE_FIELDS:
            whole = piece.shown == piece.text
            size = chars(candidate.words) if whole else chars(piece.shown) - chars(candidate.label)
            granted[_STATE_FIELDS[name], int(index) if index else None] = size
    return task.summary(granted)


def _exclusions(omitted: list[Candidate], recalled: RecallResult) -> tuple[Exclusion, ...]:
    excluded = [Exclusion(candidate.id, candidate.source, "budget") for candidate in omitted[:NEAREST_MISSES]]
    for memory, reason in recalled.misses[: NEAREST_MISSES - len(excluded)]:
        source = candidates.memory_source(memory)
        excluded.append(
            Exclusion(candidates.candidate_id(memory.KIND, source, (), memory.key), source, reason)
        )
    return tuple(excluded)


def _provenance(store: Reader, selected: tuple[Item, ...]) -> Provenance:
    sources = [item.source for item in selected]
    return Provenance(
        journal_read=store.project.mode == "v2",
        journal_event_count=position(store, "records").seq,
        selected_source_ids=tuple(dict.fromkeys(source["sourceId"] for source in sources)),
        selected_event_ids=tuple(filter(None, (source["provenance"]["eventId"] for source in sources))),
        fallback_reason=store.project.fallback_reason,
    )
