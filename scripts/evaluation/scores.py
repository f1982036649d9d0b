"""From what was returned for each prompt to the figures."""

import math
from collections.abc import Sequence
from statistics import fmean

from attrs import frozen

from evaluation.intervals import share

# The kinds of real prompt that have nothing to do with the store. The other real prompts without an answer
# are reports on the same project, for which a Memory on the topic may exist.
UNRELATED = ("none-chat", "none-other")
HEADLINE = ("search hit@3", "hook hit@3", "silent", "precision")


@frozen
class Outcome:
    kind: str
    relevant: frozenset[str]
    plain: Sequence[str]
    searched: Sequence[str]
    injected: Sequence[str]


@frozen
class Scores:
    """A figure is None where no prompt bears on it."""

    prompts: int
    plain_hit: float | None
    hit: float | None
    mrr: float | None
    ndcg: float | None
    hook_hit: float | None
    silence: float | None
    precision: float | None


def scores(outcomes: Sequence[Outcome]) -> Scores:
    answerable = [outcome for outcome in outcomes if outcome.relevant]
    return Scores(
        prompts=len(outcomes),
        plain_hit=_mean([_hit(o.plain, o.relevant) for o in answerable]),
        hit=_mean([_hit(o.searched, o.relevant) for o in answerable]),
        mrr=_mean([1 / min(_ranks(o), default=math.inf) for o in answerable]),
        ndcg=_mean([_gain(_ranks(o)) / _gain(range(1, min(len(o.relevant), 10) + 1)) for o in answerable]),
        hook_hit=_mean([_hit(o.injected, o.relevant) for o in answerable]),
        silence=_mean([not o.injected for o in outcomes if not o.relevant]),
        precision=_mean([given in o.relevant for o in outcomes for given in o.injected]),
    )


def headline(outcomes: Sequence[Outcome]) -> list[str]:
    """The figures of HEADLINE, each with its interval. Silence is over unrelated prompts, if any."""
    answerable = [outcome for outcome in outcomes if outcome.relevant]
    silent = [o for o in outcomes if o.kind in UNRELATED] or [o for o in outcomes if not o.relevant]
    trials = (
        [_hit(o.searched, o.relevant) for o in answerable],
        [_hit(o.injected, o.relevant) for o in answerable],
        [not o.injected for o in silent],
        [given in o.relevant for o in outcomes for given in o.injected],
    )
    return [share(sum(results), len(results)) for results in trials]


def plain_hit(outcomes: Sequence[Outcome]) -> str:
    results = [_hit(o.plain, o.relevant) for o in outcomes if o.relevant]
    return share(sum(results), len(results))


def _hit(returned: Sequence[str], relevant: frozenset[str]) -> bool:
    return not relevant.isdisjoint(returned[:3])


def _ranks(outcome: Outcome) -> list[int]:
    return [rank for rank, found in enumerate(outcome.searched[:10], 1) if found in outcome.relevant]


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
