"""The short forms in which results name a Context, a Snapshot and a State."""

from attrs import field, frozen

from ctx_runtime.model.context import Context, Snapshot, State
from ctx_runtime.model.convert import OPTIONAL


@frozen
class ContextBrief:
    id: str
    title: str
    status: str
    branch: str | None
    commit: str | None
    updated_at: str
    # The caller has no task on its own branch, and this is the newest from another.
    from_other_branch: bool = field(default=False, metadata=OPTIONAL)

    @classmethod
    def of(cls, context: Context, *, is_own: bool) -> "ContextBrief":
        return cls(
            context.id,
            context.title,
            context.status,
            context.branch,
            context.commit,
            context.updated_at,
            not is_own,
        )


@frozen
class SnapshotBrief:
    snapshot_id: str
    mode: str
    created_at: str
    branch: str | None
    commit: str | None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "SnapshotBrief":
        return cls(snapshot.snapshot_id, snapshot.mode, snapshot.created_at, snapshot.branch, snapshot.commit)


@frozen(kw_only=True)
class ResumeSummary(State):
    branch_or_commit_drift: bool
