"""The one search over Memory: rank, keep what applies to this caller, and say why the rest was left."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

from attrs import evolve, frozen

from ctx_runtime.base.settings import GATE
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.active_paths import file_concerned, files_in_play, overlap
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.kinds import UNVERIFIED_PARTITION, memory_partition, searched_texts
from ctx_runtime.model.lifecycle import as_of
from ctx_runtime.model.memory import INTENT, MEMORY_CLASSES, USER_SCOPES, Knowledge, Memory, type_of
from ctx_runtime.search.duplicates import Wording
from ctx_runtime.search.engine import Mode, SearchQuery, SearchRanking, search, searched_size
from ctx_runtime.search.gate import CANDIDATES, THRESHOLDS, Assessment, assess, likeness
from ctx_runtime.search.hits import CLEAR_MATCH, HitExplanation, Scored
from ctx_runtime.search.rerank import SHORTLIST, in_order, rerank
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.glossary import all_indexed

REASONS = (
    "status_not_verified",
    "applicability_mismatch",
    "scope_mismatch",
    "query_no_match",
    "result_limit",
)

Miss = tuple[Memory, str]

_SPARE_POOL = 10
_LARGEST_POOL = 5000
_LIFT_PER_DOUBLING_OF_USES = 0.1
_IN_PLAY = 1.25
_STALE = 0.7
# Something is always nearest in meaning. With no word in common and less relevance than this, it is no match.
_NEAR_ENOUGH = 0.5
# The gate compares a candidate mostly with the best and the next best, so this many are checked beforehand.
_CLOSE_RIVALS = 3


@frozen(kw_only=True)
class MemoryQuery:
    text: str
    # How many hits of each kind, `knowledge` and `deadend`, are wanted.
    limits: Mapping[str, int]
    scope: str | None = None
    # A turn, session or agent whose Memory applies too, besides the caller's own.
    scope_id: str | None = None
    tags: tuple[str, ...] = ()
    # The hits are read, not injected, so a person also gets what is secret.
    looked_up: bool = False
    # Memory that is tied to other paths than these is left out.
    paths: tuple[str, ...] = ()
    files_in_play: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ("verified",)
    any_branch: bool = False
    # How many of the records that were left out to name.
    misses: int = 0
    # A limit on the hits of all kinds together.
    total: int | None = None
    # Only Knowledge of these kinds, such as `lesson`. Deadends are not affected.
    knowledge_kinds: tuple[str, ...] | None = None
    # Memory that the caller has already. It is left out, and nothing weaker is offered in its place.
    exclude: frozenset[str] = frozenset()
    # Nobody asked: give only what passes the gate. This implies `distinct` and `recent_activity`.
    gated: bool = False
    # Leave out a Memory that repeats a better one.
    distinct: bool = False
    # Files that were changed lately are in play too. The fallback knows of none.
    recent_activity: bool = False
    # Fill the limits with the nearest in meaning, however far that is.
    exhaustive: bool = False
    mode: Mode = "fallback"
    # Count all that was left out, and look further for `misses`.
    counted: bool = True


class MemoryHit(NamedTuple):
    memory: Memory
    score: float
    entry: Scored
    uses: int
    file_in_play: str | None

    @property
    def matched_terms(self) -> tuple[str, ...]:
        return self.entry.matched_terms

    @property
    def matched_fields(self) -> tuple[str, ...]:
        """A match of meaning alone is a match of the first field."""
        (first, first_text), *others = searched_texts(self.memory).items()
        if not others:
            return (first,)
        asked = set(all_indexed(" ".join(self.matched_terms)))
        named = tuple(name for name, text in others if not asked.isdisjoint(all_indexed(text)))
        return named if named and asked.isdisjoint(all_indexed(first_text)) else (first, *named)

    @property
    def why(self) -> str:
        _, _, match, similarity = self.entry
        reasons = (
            match and self.entry.basis,
            similarity is not None and f"meaning {similarity:+.1f} deviations from chance",
            self.uses and f"helped {self.uses} times",
            self.file_in_play and f"about {self.file_in_play}",
            self.memory.review_needed and "it needs review",
        )
        return "; ".join(str(reason) for reason in reasons if reason)

    @property
    def explanation(self) -> HitExplanation:
        return self.entry.explained(
            self.why, self.uses, self.file_in_play, self.memory.review_needed is not None
        )


@frozen
class RecallResult:
    hits: tuple[MemoryHit, ...]
    # The nearest records that were left out, each with the reason.
    misses: tuple[Miss, ...]
    # All that were left out, by kind and reason.
    counts: Mapping[tuple[str, str], int]
    mode: Mode = "lexical"
    # Why the ranking is by less than was asked for.
    notice: str | None = None

    def of(self, kind: str) -> list[MemoryHit]:
        return [hit for hit in self.hits if kind == hit.memory.KIND]

    @property
    def excluded(self) -> Counter[str]:
        by_reason = Counter[str]()
        for (_, reason), count in self.counts.items():
            by_reason[reason] += count
        return by_reason


def recall(store: Reader, caller: Caller, query: MemoryQuery) -> RecallResult:
    """The pool of candidates grows until enough of them are fit to give."""
    memories = _memories(store, caller, query)
    if query.gated:
        return _recall_gated(memories, query)
    pool = max(_wanted(query) + _SPARE_POOL, SHORTLIST)
    while True:
        ranking = _search(store, query, pool)
        relevant = [entry for entry in ranking.scored if _is_relevant(entry, query)]
        relevant = relevant if ranking.mode == "legacy" else rerank(query.text, relevant)
        hits, misses = _select(memories, query, relevant)
        spare = sum(reason == "result_limit" and query.limits.get(m.KIND, 0) > 0 for m, reason in misses)
        is_all = len(relevant) < pool or pool >= _LARGEST_POOL
        if len(hits) + spare >= _wanted(query) or is_all:
            break
        pool *= 4
    if not query.counted:
        return RecallResult(tuple(hits), tuple(misses[: query.misses]), {}, ranking.mode, ranking.notice)
    seen = {hit.memory.key for hit in hits} | {memory.key for memory, _ in misses}
    counts = _counts(memories.stores, query, hits, misses, ranking.unseen + len(relevant) - len(seen))
    misses += _further_misses(store, query, seen, query.misses - len(misses))
    return RecallResult(tuple(hits), tuple(misses[: query.misses]), counts, ranking.mode, ranking.notice)


def assess_memory(
    store: Reader, caller: Caller, query: MemoryQuery
) -> Iterator[tuple[Assessment, Memory, str | None]]:
    """Every near candidate of a gated query, with any objection to it that is not the gate's.

    One that is no candidate at all, such as another branch's or an unverified one, is assessed as if it were.
    The records are not filtered: show only those that the caller may see.
    """
    memories = _memories(store, caller, query)
    _, rivals, excluded = _rivals(memories, query)
    size = searched_size(memories.stores, _partitions(query))
    unverified = _search(store, evolve(query, statuses=("candidate",)), _CLOSE_RIVALS).scored
    assessments = assess(query.text, rivals, size, _wanted(query))
    for entry in (*excluded[:CANDIDATES], *(entry for entry in unverified if _is_relevant(entry, query))):
        assessments += [one for one in assess(query.text, [entry, *rivals], size) if one.entry is entry]
    for assessment in assessments:
        if memory := _load(memories, assessment.entry.record_id):
            yield _with_feedback(assessment, memory, query), memory, _objection(memories, memory, query)


def _recall_gated(memories: Memories, query: MemoryQuery) -> RecallResult:
    ranking, rivals, _ = _rivals(memories, query)
    threshold, passed = THRESHOLDS[memories.store.settings[GATE]], []
    size = searched_size(memories.stores, _partitions(query))
    for assessment in assess(query.text, rivals, size, _wanted(query)):
        memory = _load(memories, assessment.entry.record_id) if assessment.probability >= threshold else None
        if memory and _with_feedback(assessment, memory, query).probability >= threshold:
            passed.append(assessment.entry)
    hits, misses = _select(memories, query, in_order(passed))
    return RecallResult(tuple(hits), tuple(misses[: query.misses]), {}, ranking.mode, ranking.notice)


def _rivals(memories: Memories, query: MemoryQuery) -> tuple[SearchRanking, Sequence[Scored], list[Scored]]:
    """A ranking, its entries that go before the gate, and those of its best that do not apply to the caller.

    A Memory that the caller cannot be given must not outshine one that it can. One that it has already stays
    a rival, so that nothing weaker is offered in its place.
    """
    pool = max(CANDIDATES, _wanted(query)) + 1
    while True:
        ranking = _search(memories.store, query, pool)
        rivals: list[Scored] = []
        excluded: list[Scored] = []
        for entry in ranking.scored:
            if len(rivals) >= _CLOSE_RIVALS:
                rivals.append(entry)
            elif memory := _load(memories, entry.record_id):
                applies = _objection(memories, memory, query) in (None, "already_given", "result_limit")
                (rivals if applies else excluded).append(entry)
        is_all = len(ranking.scored) < pool or pool >= _LARGEST_POOL
        if is_all or len(rivals) >= _CLOSE_RIVALS or ranking.scored[-1].relevance < CLEAR_MATCH / 2:
            return ranking, rivals, excluded
        pool *= 4


def _with_feedback(assessment: Assessment, memory: Memory, query: MemoryQuery) -> Assessment:
    hashes = memory.turned_down_for
    return assessment.after_feedback(likeness(query.text, hashes)) if hashes else assessment


def _memories(store: Reader, caller: Caller, query: MemoryQuery) -> Memories:
    return Memories(
        store,
        caller,
        statuses=query.statuses,
        any_branch=query.any_branch,
        scope_id=query.scope_id,
        secrets=query.looked_up,
    )


def _partitions(query: MemoryQuery) -> list[str]:
    return list(dict.fromkeys(map(memory_partition, query.statuses)))


def _search(store: Reader, query: MemoryQuery, limit: int) -> SearchRanking:
    return search(
        store,
        SearchQuery(
            text=query.text, partitions=_partitions(query), limit=limit, mode=query.mode, with_user_store=True
        ),
    )


def _load(memories: Memories, memory_id: str) -> Memory | None:
    """As it stands now, and whether or not the caller may see it."""
    own, *others = memories.stores
    theirs = filter(None, (store.unfiltered_memory(memory_id) for store in others))
    memory = own.unfiltered_memory(memory_id) or next((m for m in theirs if m.scope in USER_SCOPES), None)
    return memory and as_of(memory, memories.caller.now)


def _wanted(query: MemoryQuery) -> int:
    return min(sum(query.limits.values()), 2**31 if query.total is None else query.total, 2**31)


def _is_relevant(entry: Scored, query: MemoryQuery) -> bool:
    return entry.match is not None or entry.relevance >= _NEAR_ENOUGH or query.exhaustive


def _select(
    memories: Memories, query: MemoryQuery, entries: list[Scored]
) -> tuple[list[MemoryHit], list[Miss]]:
    hits: list[MemoryHit] = []
    misses: list[Miss] = []
    wordings: list[Wording] = []
    taken = Counter[str]()
    for hit in _best_first(memories, query, entries, misses) if entries else ():
        memory = hit.memory
        if len(hits) == query.total or taken[memory.KIND] >= query.limits[memory.KIND]:
            misses.append((memory, "result_limit"))
            continue
        if query.distinct or query.gated:
            wording = Wording(memory.text)
            given = (Wording(other.text) for other, reason in misses if reason == "already_given")
            if any(map(wording.repeats, chain(wordings, given))):
                misses.append((memory, "near_duplicate"))
                continue
            wordings.append(wording)
        taken[memory.KIND] += 1
        hits.append(hit)
        if len(hits) == query.total and not query.misses:
            break
    return hits, misses


def _best_first(
    memories: Memories, query: MemoryQuery, entries: list[Scored], misses: list[Miss]
) -> Iterator[MemoryHit]:
    """The entries that apply to this caller, by score. The others are added to `misses`.

    Loading a record costs more than ranking it, so each is loaded only once it might be the next best.
    Uses, files and staleness change the order, and never who passes the gate.
    """
    store, stores, caller = memories.store, memories.stores, memories.caller
    ids = [entry.record_id for entry in entries]
    uses = {key: count for seen in stores for key, count in seen.uses(ids).items()}
    files = files_in_play(store, caller, query.files_in_play, recent=query.recent_activity or query.gated)
    bases = _bases(entries, uses)
    at_most = [_score(bases[key], uses.get(key, 0), bool(files), False) for key in ids]
    ceilings = reversed(list(accumulate(reversed(at_most), max)))
    waiting: list[tuple[float, str, MemoryHit]] = []
    for entry, ceiling in zip(entries, ceilings, strict=True):
        # Under the gate there are few, and all must be seen to know what the caller has already.
        while waiting and -waiting[0][0] > ceiling and not query.gated:
            yield heapq.heappop(waiting)[2]
        if (memory := _load(memories, entry.record_id)) is None:
            continue
        if objection := _objection(memories, memory, query):
            misses.append((memory, objection))
            continue
        memory = memories.flagged(memory)
        used, file = uses.get(entry.record_id, 0), file_concerned(memory, files)
        score = _score(bases[entry.record_id], used, bool(file), memory.review_needed is not None)
        heapq.heappush(waiting, (-score, entry.record_id, MemoryHit(memory, score, entry, used, file)))
    while waiting:
        yield heapq.heappop(waiting)[2]


def _objection(memories: Memories, memory: Memory, query: MemoryQuery) -> str | None:
    applies = memory.applies
    if hidden := memories.hidden_because(memory):
        return hidden
    if query.scope and memory.scope.casefold() != query.scope.casefold():
        return "scope_mismatch"
    if query.tags and not memory.has_tags(query.tags):
        return "tag_mismatch"
    if query.gated and type_of(memory) == INTENT:
        return "not_triggered"
    if query.paths and applies.paths and not any(overlap(a, b) for a in applies.paths for b in query.paths):
        return "path_mismatch"
    if not query.limits.get(memory.KIND):
        return "result_limit"
    kinds = query.knowledge_kinds
    if kinds is not None and isinstance(memory, Knowledge) and memory.kind not in kinds:
        return "kind_mismatch"
    return "already_given" if memory.key in query.exclude else None


def _bases(entries: list[Scored], uses: Mapping[str, int]) -> dict[str, float]:
    """The relevance from which each score starts. The entries come best first.

    Among texts that match the same words, keywords tell apart only length and word order, which say less than
    that one of them has helped. So that one starts level with the best of them.
    """
    best: dict[tuple[str, ...], float] = {}
    bases = {}
    for key, relevance, match, similarity in entries:
        peer = best.setdefault(match.matched_terms, relevance) if match and similarity is None else relevance
        bases[key] = peer if key in uses else relevance
    return bases


def _score(relevance: float, uses: int, in_play: bool, stale: bool) -> float:
    if not (uses or in_play or stale):
        return round(relevance, 6)
    lift = 1 + _LIFT_PER_DOUBLING_OF_USES * min(math.log2(1 + uses), 4)
    lift *= (_IN_PLAY if in_play else 1) * (_STALE if stale else 1)
    # A relevance below zero must rise too.
    return round(relevance + abs(relevance) * (lift - 1), 6)


def _counts(
    stores: list[Reader], query: MemoryQuery, hits: list[MemoryHit], misses: list[Miss], unseen: int
) -> dict[tuple[str, str], int]:
    """Matches beyond the pool were not loaded. They count as over the limit, of the first kind with room."""
    counts = Counter((memory.KIND, reason) for memory, reason in misses if reason != "status_not_verified")
    held = [row for store in stores for row in store.memory_counts()]
    for kind in MEMORY_CLASSES:
        eligible = sum(n for of, status, n in held if of == kind and status in query.statuses)
        seen = sum(kind == hit.memory.KIND for hit in hits) + sum(
            n for (k, _), n in counts.items() if k == kind
        )
        beyond = max(min(unseen, eligible - seen), 0)
        unseen -= beyond
        counts[kind, "result_limit"] += beyond
        counts[kind, "query_no_match"] = eligible - seen - beyond
        counts[kind, "status_not_verified"] = sum(n for of, _, n in held if of == kind) - eligible
    return dict(+counts)


def _further_misses(store: Reader, query: MemoryQuery, seen: set[str], room: int) -> list[Miss]:
    """Unverified records that match come next, and then, if every match has been named, the others."""
    if room <= 0:
        return []
    found = search(
        store, SearchQuery(text=query.text, partitions=[UNVERIFIED_PARTITION], limit=room, mode="lexical")
    )
    unverified = (store.unfiltered_memory(entry.record_id) for entry in found.scored)
    further = [(memory, "status_not_verified") for memory in unverified if memory and memory.key not in seen]
    if len(seen) < _wanted(query) + _SPARE_POOL:
        seen = seen | {memory.key for memory, _ in further}
        for cls in MEMORY_CLASSES.values():
            others = (memory for memory in store.unfiltered_records(cls) if memory.key not in seen)
            further += [
                (memory, "query_no_match" if memory.status in query.statuses else "status_not_verified")
                for memory in islice(others, room - len(further))
            ]
    return further
