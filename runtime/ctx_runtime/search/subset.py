"""A view of the corpus that holds only some of its texts."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

from ctx_runtime.store.index.corpus import LENGTH_BITS, Corpus, IndexedText, PartitionSize, Postings


class CorpusSubset:
    """Filtering here, and not among the hits, means that no pruning or limit can hide a text that passes."""

    def __init__(self, corpus: Corpus, keys: Collection[int]) -> None:
        self._corpus, self._keys = corpus, keys

    def add(self, key: int, record_id: str, partition: str, text: str, *, literal: bool = False) -> None:
        self._corpus.add(key, record_id, partition, text, literal=literal)

    def remove(self, key: int) -> None:
        self._corpus.remove(key)

    def in_bulk(self) -> AbstractContextManager[None]:
        return self._corpus.in_bulk()

    def size(self, partition: str) -> PartitionSize:
        whole = self._corpus.size(partition)
        return PartitionSize(len(self._keys), whole.length * len(self._keys) // max(whole.texts, 1))

    def postings(self, partition: str, wanted: Collection[str]) -> dict[str, Postings]:
        narrowed = {
            term: Postings(self._only(held.holders), self._only(held.repeats))
            for term, held in self._corpus.postings(partition, wanted).items()
        }
        return {term: held for term, held in narrowed.items() if held.holders}

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]:
        return self._corpus.first_by_id(postings, limit)

    def held(self, postings: Sequence[int]) -> list[IndexedText]:
        return self._corpus.held(postings)

    def _only(self, postings: Sequence[int]) -> list[int]:
        return [posting for posting in postings if (posting >> LENGTH_BITS) in self._keys]
