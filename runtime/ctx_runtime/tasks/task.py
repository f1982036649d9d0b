"""Load the current task for display: its Context, its State, and how far the worktree has drifted."""

from collections.abc import Iterator, Mapping

from attrs import asdict, frozen

from ctx_runtime.base.clock import parse_time
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Note, Snapshot, State
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.evidence import Drift
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.tasks.briefs import ContextBrief, ResumeSummary, SnapshotBrief
from ctx_runtime.tasks.current import Current, current_context
from ctx_runtime.text.strings import cut
from ctx_runtime.workspace.drift import measure_drift

# A text of the State: its field, and its index if the field is a list.
Part = tuple[str, int | None]

_BY_IMPORTANCE = (
    "progress_summary",
    "last_error",
    "pending_tasks",
    "risks",
    "decisions",
    "related_files",
    "completed",
)


@frozen
class Task:
    current: Current
    snapshot: Snapshot | None
    state: State
    drifted: bool
    drift: Drift
    from_other_branch: bool

    @property
    def context(self) -> Context:
        return self.current.context

    @property
    def brief(self) -> ContextBrief:
        return ContextBrief.of(self.context, is_own=not self.from_other_branch)

    @property
    def snapshot_brief(self) -> SnapshotBrief | None:
        return SnapshotBrief.of(self.snapshot) if self.snapshot else None

    @property
    def unsaved_state(self) -> State:
        return from_json(to_json(self.context.unsaved_checkpoint or self.state), State)

    def open_notes(self, store: Reader, limit: int) -> list[Note]:
        return list(store.records(Note, status="open", owner=self.context.id, newest_first=True, limit=limit))

    def parts(self) -> Iterator[tuple[Part, str]]:
        """Each text of the State, the most needed first."""
        for name in _BY_IMPORTANCE:
            value = getattr(self.state, name)
            if isinstance(value, tuple):
                yield from (((name, index), text) for index, text in enumerate(value))
            elif value:
                yield (name, None), value

    def summary(self, granted: Mapping[Part, int]) -> ResumeSummary:
        """The State with each text cut to its granted length. List items granted nothing are dropped."""
        values = asdict(self.state, recurse=False)
        for name, value in values.items():
            if isinstance(value, tuple):
                values[name] = tuple(
                    cut(v, size) for i, v in enumerate(value) if (size := granted.get((name, i)))
                )
            elif value:
                values[name] = cut(value, granted.get((name, None), 0))
        return ResumeSummary(**values, branch_or_commit_drift=self.drifted)


def load_task(store: Reader, caller: Caller, context_id: str | None) -> Task | None:
    current = current_context(store, caller, context_id)
    return task_of(store, caller, current) if current else None


def task_of(store: Reader, caller: Caller, current: Current) -> Task:
    context = current.context
    snapshot = store.find(Snapshot, context.current_snapshot_id or "")
    state = store.state(context.current_snapshot_id)
    return Task(
        current,
        snapshot,
        state,
        drifted=(context.branch, context.commit) != (caller.branch, caller.commit),
        drift=drift_since(caller, context, snapshot, state),
        from_other_branch=not current.is_own or context.branch != caller.branch,
    )


def drift_since(caller: Caller, context: Context, snapshot: Snapshot | None, state: State) -> Drift:
    return measure_drift(
        caller.worktree,
        caller.commit,
        since=context.commit,
        saved_at=parse_time(context.updated_at),
        related_files=state.related_files,
        digests=snapshot.file_digests if snapshot else None,
    )
