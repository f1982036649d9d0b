"""Floors a few points under what is measured today, on the largest set. docs/recall.md has the figures."""

import json
from pathlib import Path

import pytest

from ctx_runtime.model.convert import from_json
from evaluation.memories import MemorySet, evaluate
from evaluation.scores import Outcome, scores
from projects import FIXTURES, Project, eventually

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
    assert figures.hit >= 0.78 and figures.hook_hit >= 0.6
    assert figures.silence >= 0.9 and figures.precision >= 0.75


@pytest.mark.models
def test_the_default_model_finds_and_stays_silent(waking):
    figures = scores(evaluate(LARDER, model=""))
    assert figures.hit >= 0.88 and figures.hook_hit >= 0.75
    assert figures.silence >= 0.85 and figures.precision >= 0.7


@pytest.mark.models
def test_keywords_answer_while_the_models_files_are_damaged_and_installing_again_mends_them(
    served, waking, home
):
    served.verified("The office cat sleeps")
    files = Path(served.ctx("model", "install")["model"]["location"])
    Project(home / "ctx/user").stop()
    (files / "encoder.onnx").write_bytes(b"torn")
    found = served.call("search.query", query="a cat", mode="hybrid")
    assert (found["mode"], len(found["hits"])) == ("lexical", 1) and "ctx model install" in found["notice"]
    assert served.ctx("model", "status")["state"] == "broken"
    served.ctx("model", "install")
    served.ctx("reindex", "--vectors")
    found = served.call("search.query", query="办公室的猫在睡觉", explain=True)
    assert found["mode"] == "hybrid" and found["hits"][0]["explain"]["relevance"] > 1


@pytest.mark.models
def test_a_passage_is_embedded_found_by_meaning_and_embedded_anew_when_it_changes(served, waking):
    def imported(refunds):
        text = f"# Refunds\n\n{refunds}\n\n# Storage\n\nKeep the leaves in a dark, dry tin.\n"
        source = ("--source", "handbook", "--create-source", "--name", "shop.md")
        served.ctx("kb", "import", *source, "--stdin", stdin=text)

    def best(query):
        eventually(lambda: not served.call("project.status")["pendingEmbeddings"], 120)
        return json.dumps(served.ctx("kb", "query", query)["hits"][:1])

    imported("Money is paid back to the card within five working days.")
    assert best("wann bekomme ich mein Geld zurück") == "[]"
    served.ctx("model", "install")
    assert "paid back" in best("wann bekomme ich mein Geld zurück") and "dry tin" in best(
        "¿cómo se guarda el té?"
    )
    imported("The office cat sleeps on the printer.")
    assert "office cat" in best("办公室的猫在哪里睡觉") and "paid back" not in best(
        "wann bekomme ich mein Geld zurück"
    )
