"""What remembering costs, and what triggers and the user's store add to a prompt."""

import shutil
from functools import partial
from statistics import median

from benchmarks import texts
from benchmarks.harness import Bench, command
from ctx_ipc.client import StoreClient
from ctx_runtime.store.home import user_layout

_TRIGGERS = 300
_USER_MEMORIES = 100


def run(bench: Bench) -> None:
    size = max(bench.sizes)
    with bench.served(bench.stocked(size)) as client:
        plain = _prompts(bench, client)
        claims = texts.queries(_TRIGGERS + _USER_MEMORIES)
        writes = [
            partial(client.call, "memory.remember", {"text": text, "triggers": [f"keyword:codeword{number}"]})
            for number, text in enumerate(claims[:_TRIGGERS])
        ]
        bench.report(f"remember among {size:,} Memories, median", median(bench.in_units(writes)), "B")
        bench.report(f"prompt with {_TRIGGERS} triggers, against none", _prompts(bench, client) / plain, "x")
        for text in claims[_TRIGGERS:]:
            client.call("memory.remember", {"text": text, "scope": "user"})
        bench.report(
            f"the same with {_USER_MEMORIES} user Memories too", _prompts(bench, client) / plain, "x"
        )
    # Every later benchmark would read the user's store too.
    command(user_layout().root, "runtime", "stop")
    shutil.rmtree(user_layout().root)


def _prompts(bench: Bench, client: StoreClient) -> float:
    calls = (partial(client.call, "hook.prompt", {"prompt": text}) for text in texts.queries(900)[500::3])
    return median(bench.in_units(calls))
