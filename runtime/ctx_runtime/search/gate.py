"""Whether a hit is good enough to give to an agent that did not ask for it.

The gate is a logistic model: a weighted sum of a candidate's `features` gives the probability that it helps,
and it passes if that reaches the threshold which the user chose. Each weight has the sign that common sense
expects, so the terms of the sum are also the explanation. The weights are in `gate_weights.json`, which
`scripts/fit-gate` writes. Explicit search never comes here.
"""

import json
import math
import zlib
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ctx_runtime.search.features import CandidateFeatures, features
from ctx_runtime.search.hits import Scored
from ctx_runtime.search.query_terms import first_line_terms, read
from ctx_runtime.store.index.corpus import PartitionSize

# By the value of the setting `recall.gate`.
THRESHOLDS = {"quiet": 0.5, "normal": 0.2, "eager": 0.08}
WEIGHTS_FILE = Path(__file__).with_name("gate_weights.json")

# How many of the best hits are assessed. Each costs the hook time, and those further down almost never pass.
CANDIDATES = 7

# With this `likeness`, a prompt or an error counts as the one for which a Memory was turned down.
ALIKE = 0.5

_HASHED_TERMS = 16


class GateWeights(NamedTuple):
    """The log-odds are `bias`, plus each feature's weight times its distance from its typical value."""

    bias: float
    weights: Mapping[str, float]
    typical: Mapping[str, float]

    def effects(self, values: Mapping[str, float]) -> dict[str, float]:
        return {name: weight * (values[name] - self.typical[name]) for name, weight in self.weights.items()}


class Assessment(NamedTuple):
    entry: Scored
    probability: float
    features: CandidateFeatures
    # What each feature added to the log-odds.
    effects: Mapping[str, float]
    # How like the prompt is to one for which the user has turned this candidate down, from 0 to 1.
    turned_down: float = 0

    def after_feedback(self, likeness: float) -> "Assessment":
        return self._replace(probability=self.probability * (1 - likeness) ** 2, turned_down=likeness)


def assess(
    query: str, entries: Sequence[Scored], size: PartitionSize, wanted: int = 0, ignored: Container[str] = ()
) -> list[Assessment]:
    """The first few entries, the likeliest first. They must come from `search`, and not be reranked.

    An `ignored` feature is one that says nothing about this kind of text. It counts neither for nor against.
    """
    entries, assessments = entries[: max(CANDIDATES, wanted)], []
    for entry, found in zip(entries, features(query, entries, size), strict=True):
        weights = _weights()[found.evidence]
        effects = {name: one for name, one in weights.effects(found.values).items() if name not in ignored}
        # The logistic function, in a form that cannot overflow.
        probability = (1 + math.tanh((weights.bias + sum(effects.values())) / 2)) / 2
        assessments.append(Assessment(entry, probability, found, effects))
    return sorted(assessments, key=lambda assessment: -assessment.probability)


def prompt_hash(prompt: str) -> str:
    """Twelve bits for each of the prompt's main terms: enough to know it again, too few to read it back."""
    opening = first_line_terms(prompt)
    main = sorted(read(prompt), key=lambda term: (term.term not in opening, -term.weight))[:_HASHED_TERMS]
    return "".join(sorted({f"{zlib.crc32(term.term.encode()) & 0xFFF:03x}" for term in main}))


def likeness(prompt: str, hashes: Iterable[str]) -> float:
    """The largest share of terms that the prompt has in common with one of these `prompt_hash` values."""

    def terms(hashed: str) -> set[str]:
        return {hashed[at : at + 3] for at in range(0, len(hashed), 3)}

    own = terms(prompt_hash(prompt))
    return max(
        (2 * len(own & other) / (len(own) + len(other)) for other in map(terms, hashes) if other), default=0
    )


@cache
def _weights() -> dict[str, GateWeights]:
    return {
        evidence: GateWeights(**fields) for evidence, fields in json.loads(WEIGHTS_FILE.read_bytes()).items()
    }
