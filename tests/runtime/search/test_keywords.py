import hashlib
import random
import sqlite3
from importlib import resources

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_runtime.search.keywords import rank
from ctx_runtime.store.index.corpus import ScannedCorpus, StoredCorpus
from ctx_runtime.text.terms import TERMS_VERSION


def stored():
    db = sqlite3.connect(":memory:")
    StoredCorpus.create(db)
    return StoredCorpus(db)


@pytest.fixture(params=[stored, ScannedCorpus])
def corpus(request):
    return request.param()


def fill(corpus, *texts):
    for key, text in enumerate(texts):
        corpus.add(key, f"m{key}", "memory", text)


def found(corpus, query, shelves=("memory",)):
    return [match.record_id for match in rank(corpus, query, shelves, 10).matches]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("登录", "修复了登录超时的问题"),
        ("券", "优惠券不能叠加"),
        ("ログイン", "ログインに失敗する"),
        ("로그인", "로그인이 실패합니다"),
        ("order_id", "parseOrderId rejects blanks"),
        ("parseOrderId", "the order is parsed first"),
        ("websocket", "WebSocket frames"),
        ("pay.py", "see src/pay.py"),
        ("retrying", "three retries"),
        ("CAFE", "le café"),
        ("ａｐｉ", "the API"),
        ('3.5"disk', 'a 3.5"disk drive'),
        ("a:b", "ratio a:b"),
        ("(x", "f(x)"),
        ("db", "the database"),
        ("怎么回滚", "Roll back with make"),
        ("timeout", "登录超时"),
        ("sign in", "the login form"),
        ("NOT", "NOT NULL columns"),
    ],
)
def test_a_query_finds_its_text_however_either_is_written(corpus, query, text):
    fill(corpus, text, "something unrelated")
    assert found(corpus, query) == ["m0"]


@pytest.mark.parametrize("query", ["*", "", '"', "the of", "\x00", "\ud800"])
def test_a_query_without_terms_finds_nothing(corpus, query):
    fill(corpus, "the star of * it")
    assert found(corpus, query) == []


def test_partial_matches_follow_full_ones_and_name_the_users_words(corpus):
    fill(corpus, "signature only", "verify the signature", "other")
    ranking = rank(corpus, "Verifying signatures", ["memory"], 10)
    assert [(m.record_id, m.matched_terms) for m in ranking.matches] == [
        ("m1", ("verifying", "signatures")),
        ("m0", ("signatures",)),
    ]
    assert ranking.total == 2


def test_a_key_holds_only_its_latest_text_on_its_latest_shelf(corpus):
    fill(corpus, "alpha", "alpha")
    corpus.add(0, "m0", "unverified", "beta")
    corpus.remove(1)
    assert found(corpus, "alpha beta") == []
    assert found(corpus, "alpha beta", ["unverified"]) == ["m0"]


def test_a_rolled_back_write_leaves_no_trace():
    db = sqlite3.connect(":memory:", isolation_level=None)
    StoredCorpus.create(db)
    corpus = StoredCorpus(db)
    db.execute("BEGIN")
    fill(corpus, "alpha")
    before = rank(corpus, "alpha beta", ["memory"], 5)
    db.execute("SAVEPOINT request")
    fill(corpus, "beta", "alpha beta")
    db.execute("ROLLBACK TO request")
    assert rank(corpus, "alpha beta", ["memory"], 5) == before


def test_a_removed_text_leaves_none_of_its_words_in_the_file():
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute("PRAGMA secure_delete = ON")
    StoredCorpus.create(db)
    corpus = StoredCorpus(db)
    fill(corpus, "zanzibar", "alpha")
    corpus.remove(0)
    assert b"zanzibar" not in db.serialize()
    assert found(corpus, "alpha") == ["m1"]


PIECES = [
    "dying",
    "settings",
    "authorised",
    "roll back",
    "db",
    "数据库",
    "happy",
    "possibility",
    "orderId",
    "order_id",
    "登录",
    "的",
    "İ",
    "ß",
    "Σ",
    "é",
    " ",
    "-",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(TEXTS, max_size=8), TEXTS)
def test_both_corpora_rank_any_text_alike(texts, query):
    one, other = stored(), ScannedCorpus()
    fill(one, *texts)
    fill(other, *texts)
    for asked in (query, *texts):
        assert rank(one, asked, ["memory"], 5) == rank(other, asked, ["memory"], 5)


def test_both_corpora_rank_alike_under_pruning_whatever_their_keys():
    chance = random.Random(1)
    vocabulary = [f"w{n}" for n in range(300)]
    weights = [1 / (n + 1) for n in range(300)]
    one, other = stored(), ScannedCorpus()
    for key in range(4000):
        text = " ".join(chance.choices(vocabulary, weights, k=chance.randint(3, 9)))
        one.add(key, f"m{key}", "memory", text)
        other.add(9000 - key, f"m{key}", "memory", text)
    for length in [1, 2, 8, 30] * 8:
        query = " ".join(chance.choices(vocabulary, weights, k=length))
        assert rank(one, query, ["memory"], 10) == rank(other, query, ["memory"], 10)


def test_pruning_keeps_the_top_three_of_exhaustive_scoring():
    chance = random.Random(2)
    vocabulary = [f"w{n}" for n in range(5000)]
    weights = [1 / (n + 5) for n in range(5000)]
    corpus = ScannedCorpus()
    fill(
        corpus, *(" ".join(chance.choices(vocabulary, weights, k=chance.randint(8, 25))) for _ in range(5000))
    )
    queries = [" ".join(chance.choices(vocabulary, weights, k=length)) for length in [2, 8, 30] * 30]
    pairs = [
        [rank(corpus, query, ["memory"], 3, prune=prune) for prune in (True, False)] for query in queries
    ]
    assert any(pruned.total < whole.total for pruned, whole in pairs)
    assert sum(pruned.matches == whole.matches for pruned, whole in pairs) >= 0.95 * len(pairs)


def test_the_request_after_a_long_paste_is_still_heard(corpus):
    fill(corpus, "zanzibar needs a visa", "other")
    paste = "\n".join(f"INFO step{n} finished" for n in range(20_000))
    assert found(corpus, f"{paste}\nwhat about zanzibar?") == ["m0"]
    assert found(corpus, f"{paste[:9000]}\nERROR no visa\n{paste[9000:20000]}") == ["m0"]


def test_a_change_of_glossary_comes_with_a_new_terms_version():
    glossary = resources.files("ctx_runtime.text").joinpath("glossary.txt").read_text(encoding="utf-8")
    assert (TERMS_VERSION, hashlib.sha256(glossary.encode()).hexdigest()[:12]) == (4, "8581aee349b8")


def test_stemming_keeps_words_of_different_meaning_apart(corpus):
    fill(corpus, "the product page", "a set of dice")
    assert found(corpus, "production settings") == []


def test_a_text_is_withdrawn_from_its_own_part_of_a_large_store(corpus):
    keys = [1, 2047, 2048, 16383, 16384, 70_000]
    for key in keys:
        corpus.add(key, f"m{key}", "memory", "alpha alpha beta")
    while keys:
        assert sorted(found(corpus, "alpha")) == sorted(f"m{key}" for key in keys)
        corpus.remove(keys.pop(len(keys) // 2))
    assert found(corpus, "alpha beta") == []
