"""Examples for the gate to learn from: labelled prompts, run against stores of several sizes.

A trial goes through the runtime's own ranking and features, but needs no service, so that thousands take
seconds. Each set is tried whole, cut into stores of 3 and of 10, and padded with unrelated prose.
"""

import hashlib
import random
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from ctx_runtime.search.embedding.card import ModelCard, files_of
from ctx_runtime.search.embedding.encoder import LocalEncoder, Vectors
from ctx_runtime.search.engine import FUSED_POOL
from ctx_runtime.search.features import features
from ctx_runtime.search.fusion import fuse
from ctx_runtime.search.gate import CANDIDATES
from ctx_runtime.search.keywords import rank
from ctx_runtime.search.query_terms import signal
from ctx_runtime.search.rerank import SHORTLIST, rerank
from ctx_runtime.store.index.corpus import StoredCorpus
from evaluation.memories import Labelled, MemorySet, Prompt
from evaluation.scores import UNRELATED

PADDED_SIZE = 3000
_PARTITION = "memory"
_ORPHANS = 40


@frozen
class Trial:
    set_name: str
    # `whole`, `3`, `10`, `padded`, or `titles` for a real set with each Memory cut to its first line.
    store: str
    prompt: Prompt
    # The ids of the candidates, and the features of each.
    ids: Sequence[str]
    features: Sequence[Mapping[str, float]]
    # The ids as explicit search orders them.
    searched: Sequence[str]


class CachedEncoder:
    """Embeds each text once, and keeps the vectors in a folder between runs."""

    def __init__(self, card: ModelCard, folder: Path) -> None:
        self.card, self._encoder = card, LocalEncoder(card, Path(files_of(card)))
        self._file = folder / f"vectors-{card.id}.npz"
        self._vectors: dict[str, Vectors] = {}
        if self._file.exists():
            with np.load(self._file) as saved:
                self._vectors = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def vector(self, text: str, *, query: bool) -> Vectors:
        key = hashlib.sha256(f"{query}{text}".encode()).hexdigest()[:16]
        if key not in self._vectors:
            self._vectors[key] = self._encoder.encode([text], queries=query)[0]
        return self._vectors[key]

    def save(self) -> None:
        np.savez(self._file, keys=list(self._vectors), vectors=np.stack(list(self._vectors.values())))


def trials(
    real: Mapping[str, MemorySet], invented: Mapping[str, MemorySet], encoder: CachedEncoder | None
) -> Iterator[Trial]:
    for name, labelled in (*real.items(), *invented.items()):
        chance = random.Random(name)
        others = [prompt for other, held in real.items() if other != name for prompt in held.queries]
        foreign = _foreign(others, chance, 1 if name in real else 0.25)
        yield from run_store(name, "whole", labelled.memories, (*labelled.queries, *foreign), encoder)
        padded = labelled.resized(len(labelled.memories) + PADDED_SIZE)
        yield from run_store(name, "padded", padded.memories, labelled.queries, encoder)
        if name in real:
            titles = [evolve(memory, text=memory.text.partition("\n")[0]) for memory in labelled.memories]
            yield from run_store(name, "titles", titles, labelled.queries, encoder)
        for size in (3, 10):
            for memories, prompts in _small_stores(labelled, size, chance):
                yield from run_store(name, str(size), memories, prompts, encoder)


def _foreign(prompts: Sequence[Prompt], chance: random.Random, share: float) -> list[Prompt]:
    """Prompts of the other real sets, which have no answer here."""
    unrelated = [prompt for prompt in prompts if prompt.kind in UNRELATED]
    reports = [prompt for prompt in prompts if prompt.kind not in UNRELATED]
    chosen = [*unrelated, *chance.sample(reports, min(80, len(reports)))]
    return [evolve(p, kind="foreign", relevant=()) for p in chance.sample(chosen, int(share * len(chosen)))]


def _small_stores(
    labelled: MemorySet, size: int, chance: random.Random
) -> list[tuple[list[Labelled], list[Prompt]]]:
    """The set cut into stores. Each gets the prompts that it answers, and a share of the others."""
    shuffled = chance.sample(labelled.memories, len(labelled.memories))
    stores = []
    for start in range(0, len(shuffled), size):
        ids = {memory.id for memory in shuffled[start : start + size]}
        if answered := [prompt for prompt in labelled.queries if not ids.isdisjoint(prompt.relevant)]:
            stores.append((shuffled[start : start + size], answered))
    answerable = [prompt for prompt in labelled.queries if prompt.relevant]
    orphans = chance.sample(answerable, min(_ORPHANS, len(answerable)))
    for prompt in (*(prompt for prompt in labelled.queries if not prompt.relevant), *orphans):
        _, prompts = chance.choice(stores)
        if prompt not in prompts:
            prompts.append(evolve(prompt, kind="orphan", relevant=()) if prompt.relevant else prompt)
    return stores


def run_store(
    name: str,
    store: str,
    memories: Sequence[Labelled],
    prompts: Sequence[Prompt],
    encoder: CachedEncoder | None,
) -> Iterator[Trial]:
    with closing(sqlite3.connect(":memory:")) as db:
        StoredCorpus.create(db)
        corpus = StoredCorpus(db)
        for key, memory in enumerate(memories, 1):
            corpus.add(key, memory.id, _PARTITION, memory.text)
        rows = {memory.id: row for row, memory in enumerate(memories)}
        matrix = encoder and np.stack([encoder.vector(memory.text, query=False) for memory in memories])
        for prompt in prompts:
            matches = rank(
                corpus, prompt.text, [_PARTITION], FUSED_POOL if encoder else SHORTLIST + 1
            ).matches
            similarities = {}
            if encoder:
                cosines = matrix @ encoder.vector(signal(prompt.text), query=True)
                scores = (cosines - encoder.card.chance) / encoder.card.spread
                wanted = (*np.argsort(-scores)[:FUSED_POOL], *(rows[match.record_id] for match in matches))
                similarities = {memories[row].id: float(scores[row]) for row in wanted}
            entries = fuse(matches, similarities)[:SHORTLIST]
            yield Trial(
                name,
                store,
                prompt,
                [entry.record_id for entry in entries[:CANDIDATES]],
                [
                    found.values
                    for found in features(prompt.text, entries[:CANDIDATES], corpus.size(_PARTITION))
                ],
                [entry.record_id for entry in rerank(prompt.text, entries)],
            )
