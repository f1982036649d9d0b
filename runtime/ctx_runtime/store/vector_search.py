"""The interface of vector search. The service's embedder implements it; without a service there is none."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol


class VectorCursor(NamedTuple):
    """The last line of a stream that the vectors reflect. Its time tells a replaced journal from ours."""

    seq: int = 0
    at: str = ""


class VectorSearch(Protocol):
    @property
    def cursors(self) -> Mapping[str, VectorCursor]: ...

    def similarities(
        self, query: str, partitions: Sequence[str], nearest: int, also: Collection[str], *, wait: bool
    ) -> dict[str, float]:
        """For the `nearest` texts and those in `also`: how far above chance each is, in deviations.

        Raises Unavailable if the model is broken, slow, or still loading and `wait` is false.
        """
