"""Search turns. `search.engine` scores them; this adds what is particular to a conversation.

A turn is seldom self-contained: an answer leaves out the words of its question. So each turn gets a share of
the scores of its neighbours and its session, and is boosted if the query names its speaker or its date.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from attrs import frozen

from ctx_runtime.base import clock
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.kinds import TURN_PARTITION
from ctx_runtime.model.turn import Turn
from ctx_runtime.search.engine import Mode, SearchQuery, search
from ctx_runtime.search.hits import HitExplanation, Scored
from ctx_runtime.search.query_terms import read
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turn_tables import FIRST_KEY
from ctx_runtime.store.index.turns import CURRENT, Outline, Turns
from ctx_runtime.text.dates import ALL_TIME, Period, Span, periods

_POOL = 200
# What a turn gives to those before it and after it, nearest first. A question gives more to its answer.
_TO_EARLIER = (0.3, 0.2)
_TO_LATER = (0.3, 0.3)
_TO_ANSWER = 0.6
_SPEAKER = 0.6
_DATE = 1.5
_DATE_ALONE = 0.3
# What the best match of a session gives to every candidate in it.
_SESSION = 0.3
# A question holds the words of a search more often than it holds the answer.
_QUESTION = 0.9
# What a program printed ranks below what a person or an agent said.
_TOOL = 0.5
_LEAST_RELEVANCE = 0.01
_MEANING = 0.8
# A similarity, in deviations above chance, that means "related".
_NEAR = 3.0
_ROLE_NAMED = {
    "user": re.compile(r"\b(?:did i|have i|i (?:said|asked|told|mentioned)|the user)\b|我说|我提"),
    "assistant": re.compile(r"\b(?:did you|have you|you (?:said|suggested|told|mentioned))\b|你说|你建议"),
}


@frozen(kw_only=True)
class TurnQuery:
    text: str
    limit: int
    # An id, `current`, or `all`.
    session: str | None = None
    span: Span = ALL_TIME
    mode: Mode = "fallback"


@frozen
class TurnHit:
    turn: Turn
    # On the scale of a Memory's relevance, so that the two can be merged.
    score: float
    explanation: HitExplanation


@frozen
class TurnRecall:
    hits: tuple[TurnHit, ...]
    mode: Mode
    notice: str | None


def search_turns(store: Reader, caller: Caller, query: TurnQuery) -> TurnRecall:
    turns = Turns(store)
    allowed = _allowed(turns, caller, query)
    named = [speaker for speaker in turns.speakers() if _naming(speaker).search(query.text)]
    text = query.text
    for speaker in named:
        # A name occurs mostly in what others say to that person, so it is not searched for as a word.
        text = _naming(speaker).sub(" ", text)
    pool = max(_POOL, min(query.limit, 5000))
    keys = None if allowed is None else {FIRST_KEY + seq for seq in allowed}
    text = text if read(text) else query.text
    ranking = search(
        store, SearchQuery(text=text, partitions=[TURN_PARTITION], limit=pool, mode=query.mode, keys=keys)
    )
    kept = _among(turns, [entry.record_id for entry in ranking.scored], allowed)
    found = {entry.record_id: entry for entry in ranking.scored if entry.record_id in kept}
    days = periods(query.text, clock.parse_time(caller.now).date())
    scores = _in_conversation(turns, kept, found)
    for period in days:
        # "What did we do yesterday?" shares no word with its answer.
        scores = dict.fromkeys(turns.on_days(period.first, period.last, pool // len(days)), 0.0) | scores
    boosts = _Boosts(query.text, named, days)
    boosted = [
        (turn.id, *boosts.of(turn, scores[turn.id])) for turn in _among(turns, scores, allowed).values()
    ]
    boosted.sort(key=lambda entry: (-entry[1], entry[0]))
    top = max([_LEAST_RELEVANCE, *(entry.relevance for entry in found.values())])
    hits = (
        TurnHit(
            turns.require(turn_id),
            round(top * score / boosted[0][1], 6),
            _explained(found.get(turn_id), reasons),
        )
        for turn_id, score, reasons in boosted[: query.limit]
    )
    return TurnRecall(tuple(hits), ranking.mode, ranking.notice)


def _explained(entry: Scored | None, reasons: list[str]) -> HitExplanation:
    if entry is None:
        return Scored("", 0, None, None).explained("; ".join(["no word matched", *reasons]))
    return entry.explained("; ".join([entry.basis, *reasons]))


def _naming(speaker: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z]){re.escape(speaker)}(?:['’]s)?(?![A-Za-z])", re.IGNORECASE)


def _own_scores(found: Collection[Scored]) -> dict[str, float]:
    """Scale keyword and vector scores to 0..1 within this query, and return their weighted sum."""
    top = max((entry.match.score for entry in found if entry.match), default=1.0)
    similarities = [entry.similarity for entry in found if entry.similarity is not None]
    nearest = max([_NEAR, *similarities])
    own = {
        entry.record_id: (entry.match.score / top if entry.match else 0)
        + _MEANING * max(entry.similarity or 0, 0) / nearest
        for entry in found
    }
    return {turn_id: score for turn_id, score in own.items() if score > 0}


def _in_conversation(
    turns: Turns, outlines: Mapping[str, Outline], found: Mapping[str, Scored]
) -> dict[str, float]:
    """Add the neighbours' and the session's shares to each score.

    A neighbour counts only for the query's words that the turn lacks, so a run of weak matches cannot outrank
    one better match.
    """
    own = _own_scores(found.values())
    words = {turn_id: set(entry.match.matched_terms) for turn_id, entry in found.items() if entry.match}
    shares: defaultdict[str, list[float]] = defaultdict(list)
    best_of_session: defaultdict[str, float] = defaultdict(float)
    sessions = {}
    for turn_id, score in own.items():
        turn = outlines[turn_id]
        best_of_session[turn.session] = max(best_of_session[turn.session], score)
        before, after = turns.neighbours(turn, len(_TO_EARLIER), len(_TO_LATER))
        sessions.update(dict.fromkeys((*before, turn_id, *after), turn.session))
        onward = (_TO_ANSWER, *_TO_LATER[1:]) if turn.asks else _TO_LATER
        for other, share in (*zip(before, _TO_EARLIER, strict=False), *zip(after, onward, strict=False)):
            lent = words.get(turn_id)
            news = len(lent - words.get(other, set())) / len(lent) if lent else 1
            shares[other].append(share * score * news)
    return {
        turn_id: own.get(turn_id, 0.0)
        + (max(shares[turn_id], default=0.0) + sum(shares[turn_id])) / 2
        + _SESSION * best_of_session[session]
        for turn_id, session in sessions.items()
    }


class _Boosts:
    def __init__(self, question: str, speakers: Collection[str], days: Sequence[Period]) -> None:
        self._speakers = speakers
        self._roles = [role for role, cue in _ROLE_NAMED.items() if cue.search(question[:2000].lower())]
        self._days = days

    def of(self, turn: Outline, score: float) -> tuple[float, list[str]]:
        reasons, day = [], date.fromisoformat(turn.at[:10])
        if nearness := max((period.nearness(day) for period in self._days), default=0.0):
            score = (score + _DATE_ALONE * nearness) * (1 + _DATE * nearness)
            reasons.append("near the date named")
        if turn.speaker in self._speakers or (not turn.speaker and turn.role in self._roles):
            score *= 1 + _SPEAKER
            reasons.append("by the speaker named")
        return score * (_TOOL if turn.role == "tool" else _QUESTION if turn.asks else 1), reasons


def _allowed(turns: Turns, caller: Caller, query: TurnQuery) -> set[int] | None:
    """The `seq` of each turn that passes the filters, or None if there are no filters."""
    if query.session in (None, "all"):
        return None if query.span == ALL_TIME else set(turns.seqs(None, *query.span))
    session = session_meant(turns, caller, str(query.session))
    return set(turns.seqs(session, *query.span)) if session else set()


def session_meant(turns: Turns, caller: Caller, name: str) -> str | None:
    """In a search, a `current` conversation that has no turns is no error."""
    return turns.current(caller) if name == CURRENT else turns.named(caller, name)


def _among(turns: Turns, turn_ids: Collection[str], allowed: set[int] | None) -> dict[str, Outline]:
    outlines = turns.outlines(turn_ids).values()
    return {turn.id: turn for turn in outlines if allowed is None or turn.seq in allowed}
