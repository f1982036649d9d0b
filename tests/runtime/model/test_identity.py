import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_runtime.model.identity import canonical_json, compact_json, content_hash, indented_json, read_json
from ctx_runtime.text.strings import chars, cut, estimate_tokens, printable


def test_the_hash_and_the_estimate_are_the_typescript_tools():
    digest = "6d2c23478e413a0661fbd13c604753fbf44d3078ca608c1b1ffa600786899e4e"
    assert content_hash({"b": "茶🍵", "a": [1.0, 0.8, None]}) == digest
    assert estimate_tokens("茶🍵ab") == 2


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (1.0, "1"),
        (-0.0, "0"),
        (1e-5, "0.00001"),
        (-1.5e-6, "-0.0000015"),
        (1e-7, "1e-7"),
        (1.5e16, "15000000000000000"),
        (1e21, "1e+21"),
        (float("nan"), "null"),
        ("\ud83d \x7f\n", '"\\ud83d \x7f\\n"'),
        ({"\uff5e": 1, "🍵": 2}, '{"🍵":2,"\uff5e":1}'),
    ],
)
def test_canonical_json_is_what_javascript_writes(value, written):
    assert canonical_json(value) == written


@given(st.text(), st.integers(0, 40))
def test_a_cut_stays_within_its_budget_and_keeps_a_prefix(text, budget):
    shown = cut(text, budget)
    assert chars(shown) <= budget
    assert shown == text if chars(text) <= budget else text.startswith(shown.removesuffix("…"))


@pytest.mark.parametrize("character", ["🍵", "👩‍👩‍👧", "🇩🇪", "e\u0301", "👍🏽", "⚠️"])
def test_a_cut_never_parts_a_character(character):
    for budget in range(1, chars(character * 4)):
        assert cut(character * 4, budget) == character * ((budget - 1) // chars(character)) + "…"


def test_printable_text_cannot_drive_a_terminal():
    assert printable("a\x1b[2Jb\r\nc\x9b\u202e\td") == "a\ufffd[2Jb\nc\ufffd\ufffd\td"


@pytest.mark.parametrize(
    "value",
    [2**64, -(2**63) - 1, [10**400], 1e300, "\ud83d", "茶🍵\x00\x7f\u2028", {"a": [], "b": {"c": [{}, 0.8]}}],
)
def test_json_is_written_and_read_as_the_standard_library_would(value):
    def encoded(**options):
        return json.dumps(value, ensure_ascii=False, **options).encode(errors="backslashreplace")

    assert compact_json(value) == encoded(separators=(",", ":"))
    assert indented_json(value) == encoded(indent=2)
    assert repr(read_json(encoded())) == repr(value)
