"""The scripts that fit and measure the gate. The invented sets stand in for the real ones."""

import json
import shutil

import numpy as np
import pytest
from attrs import evolve

from ctx_runtime.search.features import FEATURES
from evaluation.gate_fit import WORTH, Examples, logistic_regression, report, write
from evaluation.gate_trials import run_store
from evaluation.real_sets import VARIABLE, read_set, real_sets
from evaluation.scores import Outcome, headline
from projects import FIXTURES


def tried(name):
    labelled = read_set(FIXTURES / f"recall/{name}.json")
    return list(run_store(name, "whole", labelled.memories, labelled.queries, None))


def test_the_regression_recovers_the_weights_that_made_the_data():
    chance = np.random.default_rng(0)
    x = chance.normal(size=(20_000, 2))
    y = chance.random(len(x)) < 1 / (1 + np.exp(-(x @ [2, -1] + 0.5)))
    assert logistic_regression(x, y, np.ones(len(x))) == pytest.approx([2, -1, 0.5], abs=0.1)


def test_a_projects_labels_take_no_part_in_its_own_cross_validated_figures(tmp_path):
    coding, larder = tried("coding-dev"), tried("larder")
    unlabelled = [evolve(t, prompt=evolve(t.prompt, relevant=tuple(t.ids[-1:]))) for t in larder]
    true, false = (Examples([*coding, *second], (), WORTH["keywords"]) for second in (larder, unlabelled))
    held = true.folds == "larder"
    probabilities = true.cross_validated()
    assert np.array_equal(probabilities[held], false.cross_validated()[held])
    assert not np.allclose(probabilities[~held], false.cross_validated()[~held])
    assert "larder" in report(true, probabilities)
    write({"keywords": false.fit()}, tmp_path / "weights.json")
    weights = json.loads((tmp_path / "weights.json").read_bytes())["keywords"]["weights"]
    assert all(weight * FEATURES[name][0] >= 0 for name, weight in weights.items())


def test_silence_is_over_unrelated_prompts_and_each_figure_has_its_interval():
    outcomes = [Outcome("none-chat", frozenset(), "", "", "")] * 10
    outcomes += [
        Outcome("none-issue", frozenset(), "", "", "x"),
        Outcome("issue", frozenset("a"), "", "a", "a"),
    ]
    assert headline(outcomes) == ["100% (21 to 100)", "100% (21 to 100)", "100% (72 to 100)", "50% (9 to 91)"]


def test_the_real_sets_are_found_by_argument_or_environment(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    with pytest.raises(SystemExit, match=VARIABLE):
        real_sets(None)
    with pytest.raises(SystemExit, match="has no swecontext"):
        real_sets(str(tmp_path))
    shutil.copy(FIXTURES / "recall/larder.json", tmp_path / "gitbugs-held.json")
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    assert len(real_sets(None)["gitbugs-held"].memories) == 96
    (tmp_path / "swecontext-dev.json").write_text("{}")
    with pytest.raises(SystemExit, match=r"swecontext-dev\.json is not an evaluation set"):
        real_sets(None)
