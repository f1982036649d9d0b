"""Put keyword evidence and similarity of meaning on one scale, relevance, where 1 is a clear match.

The constants were fitted together on the tuning sets; docs/recall.md has the method.
"""

import math
from collections.abc import Mapping, Sequence

from ctx_runtime.search.hits import Scored
from ctx_runtime.search.keywords import Match

_KEYWORD_UNIT = 0.46
_FUSED_UNIT = 3.25
_KEYWORD_WEIGHT = 3.0
# The model sees shared words too, so they would otherwise count twice.
_SEEN_TWICE = 0.6
# The similarity of the tenth nearest text shows what mere nearness of topic earns in this store. It rises
# with the store's size, and so keeps the scale in place.
CROWD = 10


def fuse(matches: Sequence[Match], similarities: Mapping[str, float]) -> list[Scored]:
    """Best first. A text that has no vector yet is judged by its keywords alone."""
    nearest = sorted(similarities.values(), reverse=True)
    crowd = _crowd(nearest[CROWD - 1] if len(nearest) >= CROWD else 0)
    by_id = {match.record_id: match for match in matches}
    scored = []
    for record_id in by_id.keys() | similarities.keys():
        match, similarity = by_id.get(record_id), similarities.get(record_id)
        evidence = match.evidence if match else 0.0
        if similarity is None:
            relevance = evidence / _KEYWORD_UNIT
        else:
            keywords = _KEYWORD_WEIGHT * evidence - _SEEN_TWICE * math.log1p(match.literal if match else 0)
            relevance = (similarity - crowd + keywords) / _FUSED_UNIT
        scored.append(Scored(record_id, relevance, match, similarity))
    return sorted(scored, key=lambda entry: (-entry.relevance, entry.record_id))


def _crowd(tenth: float) -> float:
    # Chance does not reach 4.5 deviations. Ten texts that do are relevant, and must not silence each other.
    tenth = min(max(tenth, 0.3), 4.5)
    return 0.25 * tenth + 0.6 * max(tenth - 1.7, 0)
