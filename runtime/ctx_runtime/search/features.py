"""What the gate knows of a candidate: a few numbers that mean the same for any prompt and any store.

None of them grows without bound with the prompt's length or the store's size. Margins compare a candidate
with its rivals, because how far a hit stands out says more than its score: in a store full of one topic,
everything is near a prompt on that topic.

There are two sets, since a hit may have no vector: no model is installed, the service is down, the record is
new, or it is in the user's store.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ctx_runtime.search.hits import Scored
from ctx_runtime.search.query_terms import breadth, read, signal
from ctx_runtime.search.rerank import combined
from ctx_runtime.search.term_similarity import term_similarities
from ctx_runtime.store.index.corpus import PartitionSize
from ctx_runtime.text.terms import is_unspaced

Evidence = Literal["keywords", "model"]

# What each feature is, and whether more of it speaks for a candidate (1) or against it (-1).
FEATURES = {
    "shared_terms": (1, "the terms shared with the prompt"),
    "synonyms": (1, "the terms shared through a synonym"),
    "gap": (-1, "its distance behind the best candidate"),
    "lead": (1, "its lead over the next candidate"),
    "margin": (1, "its margin over the sixth candidate"),
    "relevance": (1, "its relevance in search"),
    "meaning": (1, "its nearness in meaning"),
    "meaning_unspaced": (1, "its nearness in meaning to a prompt in a script without spaces"),
    "meaning_lead": (1, "its lead in meaning"),
    "text_length": (-1, "its length"),
    "prompt_length": (-1, "the prompt's length"),
    "back_references": (-1, 'words such as "this" and "again", which point into the conversation'),
    "store_size": (-1, "the store's size"),
}

_BACK_REFERENCES = frozenset("this that these those it them here there again also too now still same".split())  # noqa: SIM905
_WORD = re.compile("[a-z]+")
# A larger store holds more chance matches. Outside these sizes, the other features say as much.
_SMALL_STORE, _LARGE_STORE = 12, 650


class CandidateFeatures(NamedTuple):
    evidence: Evidence
    values: dict[str, float]


def features(query: str, entries: Sequence[Scored], size: PartitionSize) -> list[CandidateFeatures]:
    """One for each entry. They are each other's rivals, and `size` is that of all that was searched."""
    if not entries:
        return []
    asked, text = read(query), signal(query)
    pointing = sum(map(_BACK_REFERENCES.__contains__, _WORD.findall(text.lower())))
    of_prompt = {
        "back_references": min(pointing / (len(text.split()) + 3), 0.3),
        "store_size": math.log(_within(size.texts, _SMALL_STORE, _LARGE_STORE)),
    }
    prompt_length = math.log(_within((1 + breadth(asked)) / 10, 1, 4.5))
    unspaced = not text.isascii() and any(is_unspaced(term.term) for term in asked)

    terms = list(term_similarities(query, entries))
    by_terms = _best([similarity.value for similarity in terms])
    by_meaning = _best([entry.similarity or 0 for entry in entries])
    by_both = _best(
        [combined(t.value, entry.similarity or 0) for t, entry in zip(terms, entries, strict=True)]
    )
    found = []
    for entry, (shared, synonyms) in zip(entries, terms, strict=True):
        length = entry.match.length if entry.match else size.length / max(size.texts, 1)
        values = of_prompt | {
            "shared_terms": math.tanh(shared / 0.6),
            "synonyms": math.log1p(min(synonyms, 8)),
            # Capped, because above this it grows with the prompt's length and little else.
            "relevance": _within(entry.relevance, 0.5, 1.2),
            # A long text meets more prompts by chance, and costs the reader more when it is wrong.
            "text_length": math.log(_within(length / 35, 1, 4)),
        }
        if (meaning := entry.similarity) is None:
            # Squared, because a difference among weak candidates is mostly chance.
            values |= {
                "gap": by_terms[0] ** 2 - shared**2,
                "lead": max(shared**2 - by_terms[1] ** 2, 0),
                "prompt_length": prompt_length,
            }
        else:
            both = combined(shared, meaning)
            values |= {
                "meaning": meaning,
                # Embedding models give lower cosines across scripts, and keywords say little there.
                "meaning_unspaced": meaning * unspaced,
                "meaning_lead": max(meaning - by_meaning[1], 0),
                "gap": by_both[0] - both,
                "margin": both - by_both[5],
            }
        found.append(CandidateFeatures("keywords" if meaning is None else "model", values))
    return found


def _best(scores: list[float]) -> list[float]:
    """From the highest down. Where there are fewer than six, the missing rivals score as chance would."""
    return [*sorted(scores, reverse=True), *[min(*scores, 0)] * 5]


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
