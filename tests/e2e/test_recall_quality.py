"""Floors a few points under what is measured today, on the largest set. docs/recall.md has the figures."""

import json
import sys
from pathlib import Path

import pytest

from ctx_runtime.model.convert import from_json
from projects import FIXTURES

sys.path.append(str(Path(__file__).parents[2] / "scripts"))
from evaluation.memories import MemorySet, evaluate
from evaluation.scores import Outcome, scores

LARDER = from_json(json.loads((FIXTURES / "recall/larder.json").read_bytes()), MemorySet)


def test_the_figures_are_those_worked_out_by_hand():
    figures = scores(
        [
            Outcome("any", frozenset("a"), "a", "xya", "ax"),
            Outcome("any", frozenset("b"), "", "xyzb", ""),
            Outcome("none", frozenset(), "x", "x", "xy"),
            Outcome("none", frozenset(), "x", "x", ""),
        ]
    )
    assert (figures.plain_hit, figures.hit, figures.hook_hit, figures.silence) == (0.5, 0.5, 0.5, 0.5)
    assert (figures.mrr, figures.ndcg, figures.precision) == pytest.approx((7 / 24, 0.4653, 0.25), abs=1e-4)


def test_keywords_find_and_stay_silent():
    figures = scores(evaluate(LARDER))
    assert figures.hit >= 0.77 and figures.hook_hit >= 0.54
    assert figures.silence >= 0.9 and figures.precision >= 0.7


@pytest.mark.models
def test_the_default_model_finds_and_stays_silent(waking):
    figures = scores(evaluate(LARDER, model=""))
    assert figures.hit >= 0.88 and figures.hook_hit >= 0.72
    assert figures.silence >= 0.88 and figures.precision >= 0.7
