import pytest

from ctx_runtime.text.lists import split_labels, split_list


@pytest.mark.parametrize(
    "items",
    [
        ["a", "b"],
        ["Loaded 10,000 rows", "cost $1,234,567.50", "共10,000行", "1,00,000 users"],
        ["1", "2", "2023", "2024", "v1", "100 more", "step 1", "2000 rows"],
        ["Rename f(a, g(b, c))", "dict[str, int]", "src/{a,b}.py", "改名（甲,乙）"],
        ['say "a, b"', "run `cut -d,`", "print('a, b)')", "say 'a, b' twice", "“a, b”"],
        ["don't stop", "the users' files", "it's done"],
        ["a (never closed", "f(a, b)", '5" disk', "last"],
        ["1) first", "2) second", "先读，再写"],
    ],
)
def test_only_the_commas_between_items_split(items):
    assert split_list(",".join(items)) == split_list(" , ".join(items)) == items


def test_labels_also_split_on_chinese_commas_and_between_bare_numbers():
    assert split_labels("支付，退款、http,401,403") == ["支付", "退款", "http", "401", "403"]
    assert split_labels("10,000 rows") == ["10,000 rows"]
    assert split_labels(r"10\,000,,b") == ["10,000", "b"]
