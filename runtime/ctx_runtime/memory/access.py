"""How a Memory stands for one caller: whether it may be handed over, and whether it is in doubt."""

from functools import cached_property

from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import shown_with
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.workspace.evidence import Evidence


def in_scope(memory: Memory, caller: Caller, scope_id: str | None = None) -> bool:
    """`scope_id` is a turn, session or agent that the caller names as its own. An agent is a host."""
    own = {"session": caller.session, "agent": caller.host}.get(memory.scope)
    return memory.scope_id is None or memory.scope_id in (own, scope_id)


def may_look_at(memory: Memory, caller: Caller, scope_id: str | None = None) -> bool:
    """A person may look up anything of theirs. Any other caller, only what it could be given."""
    return by_a_person(caller) or (
        memory.may_go("injection") and not memory.is_for_a_person and in_scope(memory, caller, scope_id)
    )


def may_inject(memory: Memory, caller: Caller, scope_id: str | None = None) -> bool:
    return (
        lifecycle.is_living(memory, caller.now)
        and memory.applies.covers_branch(caller.branch)
        and in_scope(memory, caller, scope_id)
        and memory.may_go("injection")
    )


def find_anywhere(store: Reader, memory_id: str) -> Memory | None:
    """In the store, or else in the user's."""
    return store.memory(memory_id) or next(
        filter(None, (seen.memory(memory_id) for seen in stores_seen_from(store)[1:])), None
    )


class Doubts:
    """One request's view of what needs review. It is worked out when asked for, and never stored."""

    def __init__(self, store: Reader, caller: Caller) -> None:
        self._store, self._caller = store, caller

    def shown(self, memory: Memory) -> Memory:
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
                premise = self._merged_into(find_anywhere(self._store, premise_id))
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
            premise = find_anywhere(self._store, premise.superseded_by or "")
        return premise

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._caller.worktree)
