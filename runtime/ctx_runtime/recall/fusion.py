"""Put keyword evidence and similarity of meaning on one scale, relevance, where 1 is enough to speak unasked.

The constants were fitted together on the tuning sets; docs/recall.md has the method.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctx_runtime.recall.keywords import Match

GATE = 1.0
# Beside a far better Memory, one that clears the gate is seldom relevant.
COMPANION = 0.82

_KEYWORD_GATE = 0.36
_FUSED_GATE = 3.1
_KEYWORD_WEIGHT = 2.9
# The similarity of the tenth nearest text shows what mere nearness of topic earns in this store. It rises
# with the store's size, and so keeps the gate in place.
CROWD = 10
_CROWD_WEIGHT = 0.5
_LEAST_CROWD = 0.3


class Scored(NamedTuple):
    record_id: str
    relevance: float
    match: Match | None
    similarity: float | None


def fuse(matches: Sequence[Match], similarities: Mapping[str, float]) -> list[Scored]:
    """Best first. A text that has no vector yet is judged by its keywords alone."""
    nearest = sorted(similarities.values(), reverse=True)
    crowd = _CROWD_WEIGHT * max([_LEAST_CROWD, *nearest[CROWD - 1 : CROWD]])
    by_id = {match.record_id: match for match in matches}
    scored = []
    for record_id in by_id.keys() | similarities.keys():
        match, similarity = by_id.get(record_id), similarities.get(record_id)
        evidence = match.evidence if match else 0.0
        if similarity is None:
            relevance = evidence / _KEYWORD_GATE
        else:
            relevance = (similarity - crowd + _KEYWORD_WEIGHT * evidence) / _FUSED_GATE
        scored.append(Scored(record_id, relevance, match, similarity))
    return sorted(scored, key=lambda entry: (-entry.relevance, entry.record_id))
