"""Compact a session: move old turns from its recent view into its summary.

Nothing is deleted, and moved turns stay searchable. Keeping only the newest N turns would lose what the agent
is in the middle of, so these stay too: system text, the last request, the task list while it has open tasks,
and calls that wait for approval. A tool's result moves only together with its call. Pins and the Context are
not part of a session, so compaction cannot lose them.
"""

from collections.abc import Sequence

from attrs import frozen

from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.turn import SESSION_COMPACTED, Compaction, Turn, turn_id_of
from ctx_runtime.sessions.summary import SummaryLine, summarise
from ctx_runtime.store.index.turns import Turns

KEPT_TURNS = 20


@frozen
class CompactionPlan:
    session: str
    moved: Sequence[Turn]
    summary: Sequence[SummaryLine]

    @property
    def events(self) -> list[Event]:
        return [compacted(self.session, self.moved, self.summary)] if self.moved else []


def compacted(session: str, moved: Sequence[Turn], summary: Sequence[SummaryLine]) -> Event:
    body = Compaction(
        session, tuple(turn.turn_id for turn in moved), tuple(extract for extract, _ in summary)
    )
    return Event("turns", SESSION_COMPACTED, turn_id_of(session, "") + "-summary", to_json(body))


def plan(turns: Turns, session: str, keep: int, arriving: Sequence[Turn] = ()) -> CompactionPlan:
    """Plan a compaction. `arriving` are turns of the same write, which the index does not hold yet."""
    known = {turn.turn_id: turn for turn in (*turns.recent(session), *arriving) if turn.role != "system"}
    moved = movable(sorted(known.values(), key=lambda turn: turn.at), keep)
    earlier = turns.summary(session)
    return CompactionPlan(session, moved, summarise(earlier, moved) if moved else earlier)


def movable(recent: Sequence[Turn], keep: int) -> list[Turn]:
    staying = {turn.turn_id for turn in (*recent[max(len(recent) - keep, 0) :], *still_needed(recent))}
    return [turn for unit in _units(recent) if staying.isdisjoint(t.turn_id for t in unit) for turn in unit]


def still_needed(recent: Sequence[Turn]) -> list[Turn]:
    """The last request, the open tasks and the pending approvals, in order."""
    asked = max((place for place, turn in enumerate(recent) if turn.role == "user"), default=-1)
    listed = max((place for place, turn in enumerate(recent) if turn.open_tasks is not None), default=-1)
    return [
        turn
        for place, turn in enumerate(recent)
        # A call from before the last request was abandoned, and waits for nothing.
        if place == asked
        or (place == listed and turn.open_tasks)
        or (place > asked and turn.outcome == "pending")
    ]


def _units(recent: Sequence[Turn]) -> list[list[Turn]]:
    """Group turns that must move together: a transcript may give a tool's result as a separate turn."""
    starts: list[int] = []
    # Where the last run of the assistant's turns began: any of them may be the call.
    calls = None
    for place, turn in enumerate(recent):
        if turn.role == "assistant" and (place == 0 or recent[place - 1].role != "assistant"):
            calls = place
        if turn.role == "tool" and not turn.tool and starts:
            while calls is not None and starts[-1] > calls:
                starts.pop()
        else:
            starts.append(place)
    return [list(recent[start:end]) for start, end in zip(starts, [*starts[1:], len(recent)], strict=False)]
