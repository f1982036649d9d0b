"""The prompt hook with the default embedding model, and what the model costs.

A search takes as long whatever the vectors hold, so only the smallest store is really embedded. The others
get random vectors, which saves a quarter of an hour at 100,000.
"""

import json
import statistics
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from benchmarks import texts
from benchmarks.harness import Bench, command, megabytes, percentile, seconds
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.search.embedding import backlog, vector_file
from ctx_runtime.search.embedding.card import installed
from ctx_runtime.search.embedding.encoder import unit_length
from ctx_runtime.search.embedding.vectors import VectorTable, VectorUpdate
from ctx_runtime.store.home import user_place
from ctx_runtime.store.index.connections import open_reader
from ctx_runtime.store.project import Project
from ctx_runtime.workspace.layout import Layout

_HOOK = ("hook", "claude-code", "user-prompt")
_HOOK_TARGETS = {10_000: 4, 100_000: 7}
_REALLY_EMBEDDED = 1000


def run(bench: Bench) -> None:
    roots = {size: bench.stocked(size) for size in bench.sizes}
    spare = bench.project("model")
    command(spare, "model", "install")
    try:
        for size, root in roots.items():
            if size > _REALLY_EMBEDDED:
                _fill_at_random(Layout(root))
            with bench.served(root) as client:
                taken = seconds(partial(command, root, "reindex", "--vectors"))
                if size <= _REALLY_EMBEDDED:
                    bench.report(f"texts embedded a second, {size:,}", size / taken, "/s")
                _prompts(bench, client, size)
        with StoreClient(user_place(), "api") as user:
            peak = megabytes(control.status(user)["lease"]["pid"])
        bench.report("peak resident memory of the model's service", peak, "MB", at_most=350)
    finally:
        command(spare, "model", "remove")
        for root in roots.values():
            vector_file.delete(Layout(root))


def _prompts(bench: Bench, client: StoreClient, size: int) -> None:
    root, queries = client.layout.root, iter(texts.queries(300))
    payloads = (
        {"hook_event_name": "UserPromptSubmit", "session_id": f"s{size}", "cwd": root, "prompt": query}
        # A query's vector is remembered, so each is used once.
        for query in islice(queries, 60)
    )
    taken = bench.in_units(partial(command, root, *_HOOK, stdin=json.dumps(p).encode()) for p in payloads)
    name = f"prompt hook with the model, whole process, {size:,}"
    bench.report(f"{name}, p50", statistics.median(taken), "B", at_most=_HOOK_TARGETS.get(size))
    bench.report(f"{name}, p95", percentile(taken, 0.95), "B")
    if (found := client.call("search.query", {"query": next(queries)}))["mode"] != "hybrid":
        raise SystemExit(f"the model took no part: {found['notice']}")
    peak = megabytes(control.status(client)["lease"]["pid"])
    bench.report(f"peak resident memory of the project's service, {size:,}", peak, "MB")


def _fill_at_random(layout: Layout) -> None:
    card, store, chance = installed(), open_reader(Project(layout)), np.random.default_rng(0)
    with closing(VectorTable(layout, card)) as table, closing(store.db):
        while changes := backlog.next_batch(store, table.cursors, 5000):
            rows = unit_length(chance.normal(size=(len(changes.records), card.width)).astype(np.float32))
            filled = [
                VectorUpdate(key, record.partition, "", row)
                for (key, record), row in zip(changes.records.items(), rows, strict=True)
            ]
            table.update(filled, [], changes.stream, changes.cursor)
