"""Rank shelves by the best means at hand: keywords, meaning, or both."""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import SEMANTIC
from ctx_runtime.search.fusion import CROWD, Scored, fuse
from ctx_runtime.search.keywords import Ranking, rank
from ctx_runtime.search.query_terms import signal
from ctx_runtime.store.index.reader import Reader

# `fallback` is `hybrid` that will not wait for a model. `legacy` is a scan, which the engine does itself.
Mode = Literal["fallback", "lexical", "vector", "hybrid", "legacy"]

# Fusion can lift a text that neither ranking has at its top, so each must offer at least this many.
_FUSED_POOL = 3 * CROWD


@frozen
class Ranked:
    scored: Sequence[Scored]
    # How many more texts hold one of the query's words.
    unseen: int
    # The means that was really used, and why, if it is less than was asked for.
    mode: Mode
    notice: str | None = None


def ranked(store: Reader, text: str, shelves: Sequence[str], pool: int, mode: Mode = "fallback") -> Ranked:
    """The best `pool` texts. Whatever is wrong with the model, keywords answer."""
    meaning = store.project.meaning if mode != "lexical" and text.strip() else None
    wide = max(pool, _FUSED_POOL) if meaning else pool
    keywords = rank(store.corpus, text, shelves, wide)
    similarities: dict[str, float] = {}
    used: Mode = "lexical"
    notice = None
    if meaning:
        also = [match.record_id for match in keywords.matches if mode != "vector"]
        try:
            similarities = meaning.similarities(signal(text), shelves, wide, also, wait=mode != "fallback")
            used = "vector" if mode == "vector" else "hybrid"
        except Unavailable as error:
            notice = str(error)
    elif mode != "lexical" and store.settings[SEMANTIC]:
        notice = "the vectors are not loaded; `ctx model status` says more"
    elif mode in ("vector", "hybrid"):
        notice = "semantic recall is off; `ctx model install` turns it on"
    if used == "vector":
        keywords = Ranking((), 0)
    scored = fuse(keywords.matches, similarities)[:pool]
    return Ranked(scored, keywords.total - sum(entry.match is not None for entry in scored), used, notice)
