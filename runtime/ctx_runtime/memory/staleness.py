"""Whether a verified Memory needs review. It depends on the caller's worktree, so it is never stored."""

from functools import cached_property

from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import shown_with
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import unfiltered_anywhere
from ctx_runtime.workspace.evidence import Evidence


class Staleness:
    """It lasts for one request, and reads each cited file at most once."""

    def __init__(self, store: Reader, caller: Caller) -> None:
        self._store, self._caller = store, caller

    def flagged(self, memory: Memory) -> Memory:
        """The Memory as it stands now, with `review_needed` if it is in doubt."""
        memory = lifecycle.as_of(memory, self._caller.now)
        if memory.status != "verified":
            return memory
        if memory.dispute:
            return shown_with(memory, review_needed=ReviewNeeded("reported_wrong", ()))
        if memory.rests_on and (fallen := self.fallen_premises(memory)):
            return shown_with(memory, review_needed=ReviewNeeded("premise_retired", (), premises=fallen))
        return self._evidence.flagged(memory, self._caller.branch) if memory.fingerprints else memory

    def fallen_premises(self, memory: Memory) -> tuple[str, ...]:
        """The retired or forgotten records on which it rests, at any depth, unless it has outlived them."""
        fallen, seen, above = [], {memory.key}, [memory]
        for record in above:
            for premise_id in record.rests_on:
                if premise_id in seen or premise_id in record.outlived or premise_id in memory.outlived:
                    continue
                seen.add(premise_id)
                premise = self._merged_into(unfiltered_anywhere(self._store, premise_id))
                if premise and lifecycle.is_open(lifecycle.as_of(premise, self._caller.now)):
                    above.append(premise)
                elif premise is None or premise.retired_as != "done":
                    fallen.append(premise_id)
        return tuple(fallen)

    def _merged_into(self, premise: Memory | None) -> Memory | None:
        """A premise that was merged still holds, under another id."""
        passed = set()
        while premise and premise.retired_as == "merged" and premise.key not in passed:
            passed.add(premise.key)
            premise = unfiltered_anywhere(self._store, premise.superseded_by or "")
        return premise

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._caller.worktree)
