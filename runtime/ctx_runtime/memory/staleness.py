"""Decide whether a verified Memory may be stale and needs review.

It is flagged if someone reported it wrong, if a record that it rests on was retired or forgotten, or if the
code that it is anchored to has changed. The flag is computed on each read and never stored:
the same Memory can be stale in one worktree and true in another, and a checkout can make it true again.
"""

from functools import cached_property

from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import shown_with
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import unfiltered_anywhere

# Well within the time for which a client waits for an answer.
_PARSING_SECONDS = 15


class Staleness:
    """Make one for each request. It reads each cited file at most once, so it misses later changes."""

    def __init__(self, store: Reader, caller: Caller) -> None:
        self._store, self._caller = store, caller

    def flagged(self, memory: Memory) -> Memory:
        """The Memory at the caller's time, with `review_needed` set if it may be stale."""
        memory = lifecycle.as_of(memory, self._caller.now)
        if memory.status != "verified":
            return memory
        if memory.dispute:
            return shown_with(memory, review_needed=ReviewNeeded("reported_wrong", ()))
        if memory.rests_on and (retired := self.retired_premises(memory)):
            return shown_with(memory, review_needed=ReviewNeeded("premise_retired", (), premises=retired))
        if not (memory.anchors or memory.fingerprints) or not memory.applies.covers_branch(
            self._caller.branch
        ):
            return memory
        review = self.anchors.review_needed(memory)
        return shown_with(memory, review_needed=review) if review else memory

    def retired_premises(self, memory: Memory) -> tuple[str, ...]:
        """The ids of the retired or forgotten records that it rests on, at any depth.

        Those in `outlived` are skipped: a review has confirmed the Memory without them. So is a finished
        intent.
        """
        retired, visited, above = [], {memory.key}, [memory]
        for record in above:
            for premise_id in record.rests_on:
                if premise_id in visited or premise_id in record.outlived or premise_id in memory.outlived:
                    continue
                visited.add(premise_id)
                premise = self._merged_into(unfiltered_anywhere(self._store, premise_id))
                if premise and lifecycle.is_open(lifecycle.as_of(premise, self._caller.now)):
                    above.append(premise)
                elif premise is None or premise.retired_as != "done":
                    retired.append(premise_id)
        return tuple(retired)

    def _merged_into(self, premise: Memory | None) -> Memory | None:
        """A premise that was merged still holds, under another id."""
        passed = set()
        while premise and premise.retired_as == "merged" and premise.key not in passed:
            passed.add(premise.key)
            premise = unfiltered_anywhere(self._store, premise.superseded_by or "")
        return premise

    @cached_property
    def anchors(self) -> MemoryAnchors:
        return MemoryAnchors(self._store, self._caller, _PARSING_SECONDS)
