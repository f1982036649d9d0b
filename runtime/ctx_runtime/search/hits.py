"""A ranked text, and the account of its score that `--explain` shows."""

from typing import NamedTuple

from attrs import frozen

from ctx_runtime.search.keywords import Match
from ctx_runtime.text.terms import whole_words

# The relevance of a text that is clearly about the query.
CLEAR_MATCH = 1.0


@frozen(kw_only=True)
class HitExplanation:
    """A hit's score is its relevance, raised by its uses and a file in play, and lowered if it is stale."""

    why: str
    relevance: float
    matched_terms: tuple[str, ...]
    keyword_score: float | None
    similarity: float | None
    uses: int
    file_in_play: str | None
    stale: bool


class Scored(NamedTuple):
    record_id: str
    # On one scale for every partition, store and query; see `fusion`.
    relevance: float
    match: Match | None
    similarity: float | None

    @property
    def matched_terms(self) -> tuple[str, ...]:
        return self.match.matched_terms if self.match else ()

    @property
    def basis(self) -> str:
        """Why it was found, for a person to read."""
        return f"matched {', '.join(whole_words(self.matched_terms))}" if self.match else "close in meaning"

    def explained(
        self, why: str, uses: int = 0, file: str | None = None, stale: bool = False
    ) -> HitExplanation:
        return HitExplanation(
            why=why,
            relevance=round(self.relevance, 6),
            matched_terms=self.matched_terms,
            keyword_score=round(self.match.score, 6) if self.match else None,
            similarity=self.similarity,
            uses=uses,
            file_in_play=file,
            stale=stale,
        )
