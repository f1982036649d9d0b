"""The hits of a plain search: one shape for every kind, and one order across kinds."""

from collections.abc import Sequence
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.library.citations import Citation
from ctx_runtime.memory.recall import MemoryHit
from ctx_runtime.model.convert import OPTIONAL
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.turn import Turn, digest_id
from ctx_runtime.search.hits import CLEAR_MATCH, HitExplanation, Scored
from ctx_runtime.sessions.digest import DIGEST, Exchange
from ctx_runtime.sessions.digest_search import RequestHit
from ctx_runtime.sessions.turn_search import TurnHit
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import cut

PREVIEW_CHARS = 160
MOST_DIGESTS = 3

SearchKind = Literal["all", "memory", "knowledge", "deadend", "turn", "digest", "document"]

# A digest goes before the turns if it has this share of the best turn's score. With less, the subject came
# up only in passing, and the turn is the better answer.
_NEAR_THE_BEST_TURN = 0.5
# How many of the best Memories win a tie. A one-word query ties with every Memory that has the word.
_WINNERS_OF_TIES = 3


@frozen(kw_only=True)
class SearchHit:
    id: str
    kind: str
    score: float
    preview: str
    # Of a turn, or of the request that a digest opens with.
    session: str | None = field(default=None, metadata=OPTIONAL)
    source_id: str | None = field(default=None, metadata=OPTIONAL)
    at: str | None = field(default=None, metadata=OPTIONAL)
    role: str | None = field(default=None, metadata=OPTIONAL)
    speaker: str | None = field(default=None, metadata=OPTIONAL)
    host: str | None = field(default=None, metadata=OPTIONAL)
    # Of a passage: the names of its source and its document, and where it begins.
    source: str | None = field(default=None, metadata=OPTIONAL)
    document: str | None = field(default=None, metadata=OPTIONAL)
    first_line: int | None = field(default=None, metadata=OPTIONAL)
    review_needed: ReviewNeeded | None = field(default=None, metadata=OPTIONAL)
    explain: HitExplanation | None = field(default=None, metadata=OPTIONAL)


def merged(
    memory: Sequence[SearchHit],
    digests: Sequence[SearchHit],
    passages: Sequence[SearchHit],
    turns: Sequence[SearchHit],
    k: int,
) -> list[SearchHit]:
    """The best `k` by score; among equals, in the order of the arguments. Each list comes best first.

    A conversation says a thing many times, and must not crowd out the Memory or the passage that says it
    once. So those that clearly match keep up to half of the places.
    """
    best_turn = turns[0].score if turns else 0
    digests = [
        evolve(hit, score=max(hit.score, best_turn)) if hit.score >= _NEAR_THE_BEST_TURN * best_turn else hit
        for hit in digests
    ]
    hits = [*_winning_ties(memory, [*digests, *passages, *turns]), *digests, *passages, *turns]
    hits.sort(key=lambda hit: -hit.score)
    kept = [hit.id for hit in (*memory, *passages) if hit.score >= CLEAR_MATCH][: (k + 1) // 2]
    chosen = set([*kept, *(hit.id for hit in hits if hit.id not in kept)][:k])
    return [hit for hit in hits if hit.id in chosen]


def of_memory(hit: MemoryHit) -> SearchHit:
    return SearchHit(
        id=hit.memory.key,
        kind=hit.memory.KIND,
        score=hit.score,
        preview=_preview(hit.memory.text, hit.matched_terms),
        review_needed=hit.memory.review_needed,
        explain=hit.explanation,
    )


def of_digest(hit: RequestHit, exchange: Exchange, asked: Turn) -> SearchHit:
    terms, room = hit.entry.matched_terms, PREVIEW_CHARS - len(" → ")
    answer = _preview(exchange.answer, terms)
    request = _preview(exchange.request, terms, max(room - len(answer), room // 2))
    answer = _preview(exchange.answer, terms, room - len(request))
    return SearchHit(
        id=digest_id(exchange.turn_id),
        kind=DIGEST,
        score=round(hit.entry.relevance, 6),
        preview=f"{request} → {answer}" if answer else request,
        session=hit.session,
        source_id=asked.source_id,
        at=asked.at,
        role=asked.role,
        host=asked.host,
        explain=_explained(hit.entry),
    )


def of_passage(citation: Citation, entry: Scored) -> SearchHit:
    return SearchHit(
        id=citation.passage_id,
        kind="document",
        score=citation.score,
        preview=_preview(
            scrub(citation.text) if citation.holds_secret else citation.text, entry.matched_terms
        ),
        source=citation.source,
        document=citation.document,
        first_line=citation.first_line,
        explain=_explained(entry),
    )


def of_turn(hit: TurnHit) -> SearchHit:
    turn = hit.turn
    return SearchHit(
        id=turn.turn_id,
        kind="turn",
        score=hit.score,
        preview=_preview(turn.searched, hit.explanation.matched_terms),
        session=turn.session,
        source_id=turn.source_id,
        at=turn.at,
        role=turn.role,
        speaker=turn.speaker,
        host=turn.host,
        explain=hit.explanation,
    )


def _winning_ties(memory: Sequence[SearchHit], others: Sequence[SearchHit]) -> list[SearchHit]:
    """Lift a Memory to the score of any other hit that has no word of the query which it lacks.

    Each kind is ranked with statistics of its own, so even the same text seldom scores the same in two.
    """
    lifted, least = list(memory), 0.0
    for place in reversed(range(min(len(memory), _WINNERS_OF_TIES))):
        hit = memory[place]
        tied = [] if hit.review_needed else [o.score for o in others if set() < _words(o) <= _words(hit)]
        least = max([least, hit.score, *tied])
        lifted[place] = evolve(hit, score=least)
    return lifted


def _words(hit: SearchHit) -> set[str]:
    return set(hit.explain.matched_terms if hit.explain else ())


def _explained(entry: Scored) -> HitExplanation:
    return entry.explained(entry.basis)


def _preview(text: str, words: tuple[str, ...], size: int = PREVIEW_CHARS) -> str:
    """The start of the text, or, if no matched word is there, the place where the first one is."""
    line = " ".join(text.split())
    lowered = line.lower()
    first = min((at for word in words if (at := lowered.find(word)) >= 0), default=0)
    if first > size - 20 and len(line) > size:
        line = "…" + line[line.find(" ", first - size // 4, first) + 1 or first - 20 :]
    return cut(line, size)
