import tracemalloc

from conversations import store_turns
from ctx_runtime.erasure.selection import matching
from ctx_runtime.text.dates import ALL_TIME
from projects import opened


def test_a_query_reads_the_history_without_holding_it(project):
    texts = [f"Turn {number}\n" + ("=" * 99 + "\n") * 100 for number in range(200)]
    store_turns(project, [*texts, "The zebra escaped"])
    with opened(project) as store:
        tracemalloc.start()
        try:
            targets = matching(store.index, "zebra", None, ALL_TIME)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert len(targets) == 1 and peak < sum(map(len, texts)) / 4
