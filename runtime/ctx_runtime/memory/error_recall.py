"""Find the Memory that is about the errors of a tool call.

Keyword search proposes a few dozen records, and `ErrorMatcher` decides. Vectors take no part: two errors that
differ in one name are close in meaning, and have nothing to do with each other.
"""

from collections.abc import Sequence

from ctx_runtime.memory.access import Memories
from ctx_runtime.model.kinds import memory_partition
from ctx_runtime.model.memory import Memory, type_of
from ctx_runtime.search.engine import SearchQuery, search
from ctx_runtime.search.error_match import ErrorMatcher
from ctx_runtime.search.error_terms import SplitText
from ctx_runtime.text.signatures import Signature

_TYPES = ("deadend", "lesson", "fact")
# How many records are proposed for one error, and for all the errors of a call.
_POOL, _MOST_PROPOSED = 32, 96


def recall_errors(memories: Memories, errors: Sequence[Signature]) -> list[tuple[Memory, float]]:
    """The Deadends, lessons and facts that match any of the errors, each with its score, best first."""
    matchers = [matcher for matcher in map(ErrorMatcher, errors) if matcher.query]
    scores: dict[str, float] = {}
    loaded: dict[str, tuple[Memory, SplitText] | None] = {}
    for matcher in matchers:
        query = SearchQuery(
            text=matcher.query,
            partitions=[memory_partition("verified")],
            limit=min(_POOL, _MOST_PROPOSED // len(matchers)),
            mode="lexical",
            with_user_store=True,
        )
        for key in (hit.record_id for hit in search(memories.store, query).scored):
            if key not in loaded:
                loaded[key] = _load(memories, key)
            if found := loaded[key]:
                scores[key] = max(scores.get(key, 0), matcher.score(found[1]))
    matches = [(found[0], round(scores[key], 6)) for key, found in loaded.items() if found and scores[key]]
    return sorted(matches, key=lambda match: -match[1])


def _load(memories: Memories, key: str) -> tuple[Memory, SplitText] | None:
    if (memory := memories.get(key)) and type_of(memory) in _TYPES:
        return memory, SplitText(". ".join((memory.text, *memory.evidence)))
    return None
