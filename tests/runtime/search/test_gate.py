import json
import sqlite3
from contextlib import closing

import pytest

from ctx_runtime.search.features import FEATURES
from ctx_runtime.search.fusion import fuse
from ctx_runtime.search.gate import THRESHOLDS, WEIGHTS_FILE, assess, likeness, prompt_hash
from ctx_runtime.search.keywords import rank
from ctx_runtime.search.rerank import rerank
from ctx_runtime.store.index.corpus import PartitionSize, ScannedCorpus, StoredCorpus
from projects import FIXTURES

NORMAL = THRESHOLDS["normal"]
FACT = "Verify the webhook signature on the raw body, because parsing reorders the keys"
LARDER = [memory["text"] for memory in json.loads((FIXTURES / "recall/larder.json").read_bytes())["memories"]]
# Real prose on another subject, which shares many words with any store about programs.
ESSAY = json.__doc__


def filled(texts, corpus=None):
    corpus = corpus or ScannedCorpus()
    for key, text in enumerate(texts):
        corpus.add(key + 1, str(key), "memory", text)
    return corpus


def ranked(corpus, prompt, similarities=None):
    return fuse(rank(corpus, prompt, ["memory"], 13).matches, similarities or {})


def chances(corpus, prompt, similarities=None, size=None):
    assessments = assess(prompt, ranked(corpus, prompt, similarities), size or corpus.size("memory"))
    return {assessment.entry.record_id: assessment.probability for assessment in assessments}


def passing(corpus, prompt, **options):
    return [key for key, chance in chances(corpus, prompt, **options).items() if chance >= NORMAL]


def test_every_weight_has_the_sign_that_its_feature_declares():
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    assert {name for model in fitted.values() for name in model["weights"]} == set(FEATURES)
    for model in fitted.values():
        assert all(weight * FEATURES[name][0] >= 0 for name, weight in model["weights"].items())


@pytest.mark.parametrize("others", [0, 2, 9, 96])
def test_a_long_prompt_on_another_subject_gets_nothing_though_it_shares_words(others):
    corpus = filled([FACT, *LARDER[:others]])
    assert chances(corpus, ESSAY) and passing(corpus, ESSAY) == []


@pytest.mark.parametrize("others", [2, 9, 96])
def test_a_request_is_answered_however_much_is_pasted_below_it(others):
    corpus = filled([FACT, *LARDER[:others]])
    request = "Verifying the webhook signature fails after parsing the raw body"
    for prompt in (request, f"{request}\n{ESSAY}", f"{request}\n{ESSAY * 40}"):
        assert passing(corpus, prompt) == ["0"]


def test_a_clear_match_passes_in_a_store_of_any_size():
    huge = PartitionSize(100_000, 3_000_000)
    assert passing(filled([FACT, *LARDER]), "verify the webhook signature", size=huge) == ["0"]


def test_memories_that_all_answer_do_not_silence_each_other():
    corpus = filled([*(f"The webhook signature check needs step {n}" for n in range(100, 115)), *LARDER])
    assert len(passing(corpus, "the webhook signature check")) >= 3


def test_the_index_and_the_fallbacks_scan_give_the_same_probabilities():
    with closing(sqlite3.connect(":memory:")) as db:
        StoredCorpus.create(db)
        stored, scanned = filled(LARDER, StoredCorpus(db)), filled(LARDER)
        for prompt in ("how do I run the integration tests", "数据库迁移失败", ESSAY):
            assert chances(stored, prompt) == chances(scanned, prompt) != {}


def test_meaning_alone_passes_only_when_it_stands_out():
    corpus, crowd = filled([FACT, *LARDER]), {str(key): 1.0 for key in range(1, 20)}
    assert passing(corpus, "zzz", similarities=crowd | {"0": 5.5}) == ["0"]
    assert passing(corpus, "zzz", similarities=crowd | {"0": 2.0}) == []


def test_a_record_that_has_no_vector_yet_is_judged_by_its_words():
    corpus, prompt = filled([FACT, *LARDER]), "verify the webhook signature"
    entries = ranked(corpus, prompt, {str(key): 1.0 for key in range(1, 20)})
    best = assess(prompt, entries, corpus.size("memory"))[0]
    assert (best.entry.record_id, best.features.evidence) == ("0", "keywords") and best.probability > 0.9


def test_reranking_prefers_the_subject_of_the_first_line_and_keeps_the_relevances():
    pasted = "Kafka consumers commit offsets after the batch, and lag shows in Grafana"
    corpus = filled(["Invoices round to whole cents", pasted])
    prompt = "Invoices round wrongly\nkafka consumers lag in grafana"
    before = ranked(corpus, prompt)
    after = rerank(prompt, before)
    assert [[entry.record_id for entry in entries] for entries in (before, after)] == [["1", "0"], ["0", "1"]]
    assert [entry.relevance for entry in after] == [entry.relevance for entry in before]


def test_a_prompt_is_known_again_by_its_hash_in_other_words_too():
    hashes = [prompt_hash("draw the webhook signature icon"), ""]
    assert likeness("Drawing a webhook signature icon", hashes) == 1
    assert 0.5 < likeness("draw the webhook signature logo", hashes) < 1
    assert likeness("invoices round wrongly", hashes) == likeness("the", hashes) == 0
