"""Run a set of Memories and prompts through explicit search and the prompt hook, beside plain FTS5."""

import random
import re
import sqlite3
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from attrs import frozen

from ctx_cli.text_layout import table
from evaluation.filler import filler
from evaluation.scores import HEADLINE, Outcome, headline, plain_hit, scores
from evaluation.scratch import ctx, scratch_project
from fluffy_context import Client

_WRITERS = 16


@frozen
class Labelled:
    id: str
    type: str
    text: str


@frozen
class Prompt:
    text: str
    kind: str
    relevant: tuple[str, ...]
    id: str = ""


@frozen
class MemorySet:
    memories: tuple[Labelled, ...]
    queries: tuple[Prompt, ...]

    def resized(self, size: int) -> "MemorySet":
        """A sample, without the prompts that lose their answer; or all, padded with unlabelled prose."""
        if size >= len(self.memories):
            padding = filler(size - len(self.memories))
            more = (Labelled(f"filler-{number}", "fact", text) for number, text in enumerate(padding))
            return MemorySet((*self.memories, *more), self.queries)
        kept = random.Random(0).sample(self.memories, size)
        ids = {memory.id for memory in kept}
        return MemorySet(tuple(kept), tuple(q for q in self.queries if ids.issuperset(q.relevant)))


def evaluate(labelled: MemorySet, model: str | None = None) -> list[Outcome]:
    with (
        scratch_project(model) as project,
        Client(root := project.layout.root) as client,
        closing(sqlite3.connect(":memory:")) as plain,
    ):
        with ThreadPoolExecutor(_WRITERS) as pool:
            shares = pool.map(
                partial(_store, root), (labelled.memories[n::_WRITERS] for n in range(_WRITERS))
            )
            labels = {key: label for share in shares for key, label in share.items()}
        if model is not None:
            ctx(root, "reindex", "--vectors")
        plain.execute("CREATE VIRTUAL TABLE memories USING fts5(id UNINDEXED, text)")
        plain.executemany("INSERT INTO memories VALUES (?, ?)", ((m.id, m.text) for m in labelled.memories))
        outcomes = []
        for prompt in labelled.queries:
            found = client.call("search.query", query=prompt.text)
            if "notice" in found:
                raise SystemExit(f"the model took no part in a search: {found['notice']}")
            with Client(root, session=f"conversation-{len(outcomes)}") as conversation:
                injected = conversation.call("hook.prompt", prompt=prompt.text)["text"]
            outcomes.append(
                Outcome(
                    prompt.kind,
                    frozenset(prompt.relevant),
                    _plain_search(plain, prompt.text),
                    [labels[hit["id"]] for hit in found["hits"]],
                    [labels[key] for key in re.findall(r"\[([\w-]+)\]", injected) if key in labels],
                )
            )
        return outcomes


def report(outcomes: list[Outcome]) -> str:
    groups = {
        kind: [o for o in outcomes if o.kind == kind] for kind in dict.fromkeys(o.kind for o in outcomes)
    }
    rows: list[tuple[object, ...]] = [("kind", "prompts", "FTS5 hit@3", *HEADLINE, "MRR", "nDCG@10")]
    for kind, group in (*groups.items(), ("all", outcomes)):
        figures = scores(group)
        ranks = ("-" if figure is None else f"{figure:.0%}" for figure in (figures.mrr, figures.ndcg))
        rows.append((kind, len(group), plain_hit(group), *headline(group), *ranks))
    return table(rows)


def _store(root: str, memories: Iterable[Labelled]) -> dict[str, str]:
    """The set's id for each of the store's."""
    labels = {}
    with Client(root) as client:
        for memory in memories:
            if memory.type == "deadend":
                kind, stored = "deadend", client.call("memory.deadend", attempt=memory.text)
            else:
                kind, stored = (
                    "knowledge",
                    client.call("memory.learn", statement=memory.text, kind=memory.type),
                )
            client.call("memory.govern", kind=kind, id=stored[f"{kind}Id"], transition="verify")
            labels[stored[f"{kind}Id"]] = memory.id
    return labels


def _plain_search(db: sqlite3.Connection, prompt: str) -> list[str]:
    any_word = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", prompt)) or '""'
    rows = db.execute("SELECT id FROM memories WHERE memories MATCH ? ORDER BY rank LIMIT 10", (any_word,))
    return [found for (found,) in rows]
