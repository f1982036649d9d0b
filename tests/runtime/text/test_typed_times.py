import pytest

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.text.dates import span_of
from ctx_runtime.text.typed_times import Now

# It is already the 11th in Tokyo.
TOKYO = Now("2026-08-10T20:00:00.000Z", 9 * 60)


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        *((t, "08-03T20:00", "08-03T20:00") for t in ("7d", "1W", "7 days ago", " 168 hours ")),
        ("6m", "08-10T19:54", "08-10T19:54"),
        ("1mo", "07-11T20:00", "07-11T20:00"),
        ("Yesterday", "08-09T15:00", "08-10T14:59"),
        *((t, "08-01T00:00", "08-01T23:59") for t in ("2026-08-01", "2026/8/1", "2026年8月1日", "20260801")),
        *((t, "08-01T09:30", "08-01T09:30") for t in ("2026-08-01 18:30:00+09:00", "2026-08-01 09:30 UTC")),
    ],
)
def test_a_time_is_read_as_people_type_it(typed, first, last):
    assert [at[:16] for at in span_of(typed, typed, TOKYO)] == [f"2026-{first}", f"2026-{last}"]


@pytest.mark.parametrize("typed", ["01/02/2026", "2026-02-30", "7", "soon", "99999y", "-3d"])
def test_what_is_ambiguous_or_no_time_is_refused_with_examples(typed):
    with pytest.raises(InvalidRequest, match="is not a time; write 12h"):
        span_of(typed, None, TOKYO)
