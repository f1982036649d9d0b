"""The one search over Memory: rank, keep what applies to this caller, and say why the rest was left."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from attrs import frozen

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.memory import MEMORY_CLASSES, Memory
from ctx_runtime.recall.keywords import Match, rank
from ctx_runtime.recall.terms import terms
from ctx_runtime.store.reader import Reader

REASONS = (
    "status_not_verified",
    "applicability_mismatch",
    "scope_mismatch",
    "query_no_match",
    "result_limit",
)

_SPARE_POOL = 10
_LARGEST_POOL = 5000
_LIFT_PER_DOUBLING_OF_USES = 0.1


@frozen(kw_only=True)
class Query:
    text: str
    # How many hits of each kind, `knowledge` and `deadend`, are wanted.
    limits: Mapping[str, int]
    scope: str | None = None
    # Memory that is tied to other paths than these is left out.
    paths: tuple[str, ...] = ()
    files_in_play: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ("verified",)
    any_branch: bool = False
    # How many of the records that were left out to name.
    misses: int = 0


@frozen
class Hit:
    memory: Memory
    score: float
    matched_terms: tuple[str, ...]
    matched_fields: tuple[str, ...]
    why: str


@frozen
class Recall:
    hits: tuple[Hit, ...]
    # The nearest records that were left out, each with the reason.
    misses: tuple[tuple[Memory, str], ...]
    # All that were left out, by kind and reason.
    counts: Mapping[tuple[str, str], int]
    mode: str = "lexical"

    def of(self, kind: str) -> list[Hit]:
        return [hit for hit in self.hits if kind == hit.memory.KIND]

    @property
    def excluded(self) -> Counter[str]:
        by_reason = Counter[str]()
        for (_, reason), count in self.counts.items():
            by_reason[reason] += count
        return by_reason


def recall(store: Reader, caller: Caller, query: Query) -> Recall:
    wanted = sum(query.limits.values())
    shelves = {"memory" if status == "verified" else "unverified": None for status in query.statuses}
    pool = min(wanted, 2**31) + _SPARE_POOL
    while True:
        ranking = rank(store.corpus, query.text, list(shelves), pool)
        found = [(match, memory) for match in ranking.matches if (memory := store.memory(match.record_id))]
        judged = [(match, memory, _objection(memory, caller, query)) for match, memory in found]
        fitting = [(match, memory) for match, memory, objection in judged if objection is None]
        if len(fitting) >= wanted or len(found) < pool or pool >= _LARGEST_POOL:
            break
        pool *= 4
    uses = store.uses([memory.key for _, memory in fitting])
    scored = sorted(
        ((_score(match, uses.get(memory.key, 0)), match, memory) for match, memory in fitting),
        key=lambda entry: (-entry[0], entry[2].key),
    )
    hits, taken = [], Counter[str]()
    misses = [(memory, objection) for _, memory, objection in judged if objection]
    for score, match, memory in scored:
        taken[memory.KIND] += 1
        if taken[memory.KIND] <= query.limits.get(memory.KIND, 0):
            hits.append(_hit(score, match, memory, uses.get(memory.key, 0)))
        else:
            misses.append((memory, "result_limit"))
    counts = _counts(store, query, hits, misses, unseen=ranking.total - len(found))
    misses += _further_misses(store, query, {memory.key for _, memory in found}, query.misses - len(misses))
    return Recall(tuple(hits), tuple(misses[: query.misses]), counts)


def _objection(memory: Memory, caller: Caller, query: Query) -> str | None:
    applies = memory.applies
    if memory.status not in query.statuses:
        return "status_not_verified"
    if not query.any_branch and not applies.covers_branch(caller.branch):
        return "applicability_mismatch"
    if query.scope and memory.scope != query.scope:
        return "scope_mismatch"
    if query.paths and applies.paths and not any(_overlap(a, b) for a in applies.paths for b in query.paths):
        return "path_mismatch"
    return None


def _overlap(a: str, b: str) -> bool:
    return "." in (a, b) or f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


def _score(match: Match, uses: int) -> float:
    return round(match.score * (1 + _LIFT_PER_DOUBLING_OF_USES * min(math.log2(1 + uses), 4)), 6)


def _hit(score: float, match: Match, memory: Memory, uses: int) -> Hit:
    asked = set(terms(" ".join(match.matched_terms)))
    fields = tuple(name for name, text in memory.searched_fields.items() if not asked.isdisjoint(terms(text)))
    why = f"matched {', '.join(match.matched_terms)}" + (f"; helped {uses} times" if uses else "")
    return Hit(memory, score, match.matched_terms, fields, why)


def _counts(
    store: Reader, query: Query, hits: list[Hit], misses: list[tuple[Memory, str]], unseen: int
) -> dict[tuple[str, str], int]:
    """Matches beyond the pool were not loaded. They count as over the limit, of the first kind with room."""
    counts = Counter((memory.KIND, reason) for memory, reason in misses if reason != "status_not_verified")
    for kind in MEMORY_CLASSES:
        eligible = sum(store.count(kind, status) for status in query.statuses)
        seen = sum(kind == hit.memory.KIND for hit in hits) + sum(
            n for (k, _), n in counts.items() if k == kind
        )
        beyond = max(min(unseen, eligible - seen), 0)
        unseen -= beyond
        counts[kind, "result_limit"] += beyond
        counts[kind, "query_no_match"] = eligible - seen - beyond
        counts[kind, "status_not_verified"] = store.count(kind) - eligible
    return dict(+counts)


def _further_misses(store: Reader, query: Query, seen: set[str], room: int) -> list[tuple[Memory, str]]:
    """Unverified records that match come next, and then, if every match has been named, the others."""
    if room <= 0:
        return []
    unverified = (
        store.memory(m.record_id) for m in rank(store.corpus, query.text, ["unverified"], room).matches
    )
    further = [(memory, "status_not_verified") for memory in unverified if memory and memory.key not in seen]
    if len(seen) < sum(query.limits.values()) + _SPARE_POOL:
        seen = seen | {memory.key for memory, _ in further}
        for cls in MEMORY_CLASSES.values():
            others = (memory for memory in store.records(cls) if memory.key not in seen)
            further += [
                (memory, "query_no_match" if memory.status in query.statuses else "status_not_verified")
                for memory in islice(others, room - len(further))
            ]
    return further
