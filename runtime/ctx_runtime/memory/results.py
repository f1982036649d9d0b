"""Recalled Memory in the shapes that `orient`, `resume` and `knowledge discover` give it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from attrs import frozen

from ctx_runtime.memory.recall import MemoryHit, RecallResult
from ctx_runtime.memory.similarity import Statement
from ctx_runtime.model.memory import Deadend, Knowledge
from ctx_runtime.model.record import shown_with
from ctx_runtime.text.strings import chars, cut

_COMPARED = 30


@frozen
class KnowledgeHit:
    knowledge: Knowledge
    score: float
    matched_terms: tuple[str, ...]
    matched_fields: tuple[str, ...]
    why: str


@frozen
class Conflict:
    scope: str
    knowledge_ids: tuple[str, ...]
    statements: tuple[str, ...]


@frozen
class KnowledgeResult:
    query: str | None
    total: int
    truncated: bool
    hits: tuple[KnowledgeHit, ...]
    duplicate_ids: tuple[tuple[str, ...], ...]
    possible_conflicts: tuple[Conflict, ...]


@frozen
class DeadendHit:
    deadend: Deadend
    score: float
    matched_terms: tuple[str, ...]
    matched_fields: tuple[str, ...]


@frozen
class DeadendResult:
    query: str | None
    total: int
    truncated: bool
    hits: tuple[DeadendHit, ...]


def size_of(hit: MemoryHit) -> int:
    memory = hit.memory
    return chars(memory.statement if isinstance(memory, Knowledge) else memory.attempt + memory.reason)


def knowledge_result(query: str | None, recalled: RecallResult, granted: Sequence[int]) -> KnowledgeResult:
    """`granted` has the chars for each Knowledge hit. One that gets none is left out."""
    hits, whole = [], []
    for hit, size in zip(recalled.of("knowledge"), granted, strict=True):
        if size and isinstance(hit.memory, Knowledge):
            whole.append(hit.memory)
            shown = shown_with(hit.memory, statement=cut(hit.memory.statement, size))
            hits.append(KnowledgeHit(shown, hit.score, hit.matched_terms, hit.matched_fields, hit.why))
    total, truncated = _extent(recalled, "knowledge", granted)
    conflicts = tuple(
        Conflict(
            a.scope,
            (a.key, b.key),
            tuple(h.knowledge.statement for h in hits if h.knowledge.key in (a.key, b.key)),
        )
        for a, b in _contradicting(whole[:_COMPARED])
    )
    return KnowledgeResult(query, total, truncated, tuple(hits), _duplicates(whole), conflicts)


def deadend_result(query: str | None, recalled: RecallResult, granted: Sequence[int]) -> DeadendResult:
    hits = []
    for hit, size in zip(recalled.of("deadend"), granted, strict=True):
        if size and isinstance(deadend := hit.memory, Deadend):
            attempt = cut(deadend.attempt, max(size - chars(deadend.reason), (size + 1) // 2))
            shown = shown_with(deadend, attempt=attempt, reason=cut(deadend.reason, size - chars(attempt)))
            hits.append(DeadendHit(shown, hit.score, hit.matched_terms, hit.matched_fields))
    return DeadendResult(query, *_extent(recalled, "deadend", granted), tuple(hits))


def _extent(recalled: RecallResult, kind: str, granted: Sequence[int]) -> tuple[int, bool]:
    over_limit = recalled.counts.get((kind, "result_limit"), 0)
    shortened = any(size < size_of(hit) for hit, size in zip(recalled.of(kind), granted, strict=True))
    return len(granted) + over_limit, shortened or over_limit > 0


def _duplicates(records: list[Knowledge]) -> tuple[tuple[str, ...], ...]:
    groups = defaultdict(list)
    for record in records:
        groups[record.scope, " ".join(record.statement.casefold().split())].append(record.key)
    return tuple(tuple(ids) for ids in groups.values() if len(ids) > 1)


def _contradicting(records: list[Knowledge]) -> list[tuple[Knowledge, Knowledge]]:
    pairs = combinations([(record, Statement(record.statement)) for record in records], 2)
    return [(a, b) for (a, one), (b, other) in pairs if a.scope == b.scope and one.contradicts(other)]
