"""A task: its Context, the chain of Snapshots that holds its State, and its Notes."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL, Json, from_json, to_json
from ctx_runtime.model.fields import LABEL, OPAQUE, REFERENCE
from ctx_runtime.model.identity import compact_json, sha256
from ctx_runtime.model.record import Record, a_file_name, a_time, not_blank

NoteKind = Literal["problem", "action", "observation", "decision"]
NoteActor = Literal["agent", "human"]
NoteStatus = Literal["open", "resolved"]


@frozen(kw_only=True)
class State:
    progress_summary: str = ""
    last_error: str | None = None
    completed: tuple[str, ...] = ()
    pending_tasks: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    related_files: tuple[str, ...] = field(default=(), metadata=REFERENCE)

    def patch_to(self, other: "State") -> Json:
        """The keys that differ, each with its whole new value."""
        before = to_json(self)
        return {key: value for key, value in to_json(other).items() if value != before[key]}


@frozen(kw_only=True)
class UnsavedCheckpoint(State):
    """A checkpoint that came too soon after the last one to become a Snapshot."""

    created_at: str


@frozen(kw_only=True)
class Context(Record):
    KIND = "context"
    ID_FIELD = "id"

    id: str = field(validator=a_file_name)
    schema_version: Literal[1] = 1
    title: str = "Untitled context"
    project_root: str = field(default="", metadata=OPAQUE)
    branch: str | None = field(default=None, metadata=LABEL)
    commit: str | None = None
    created_at: str = field(validator=a_time)
    updated_at: str = field(validator=a_time)
    last_used_at: str | None = None
    usage_count: int = 0
    status: Literal["draft", "active", "stable", "archived", "deleted"] = "active"
    current_snapshot_id: str | None = None
    tags: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = field(default=(), metadata=REFERENCE)
    # Set only for a linked worktree, so that moving the project changes nothing.
    worktree_id: str | None = field(default=None, metadata=OPTIONAL)
    unsaved_checkpoint: UnsavedCheckpoint | None = field(default=None, metadata=OPTIONAL)
    # Where the trunks stood when it was last saved or reopened; see `workspace.branches`.
    trunk_commits: tuple[str, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)


@frozen(kw_only=True)
class Snapshot(Record):
    """Never changed once written. The State stays raw JSON, because its hash covers key order."""

    KIND = "snapshot"
    ID_FIELD = "snapshot_id"

    snapshot_id: str = field(validator=a_file_name)
    schema_version: Literal[1] = 1
    context_id: str = field(validator=a_file_name)
    parent_snapshot_id: str | None = None
    base_snapshot_id: str
    mode: Literal["baseline", "patch"]
    created_at: str = field(validator=a_time)
    branch: str | None = field(default=None, metadata=LABEL)
    commit: str | None = None
    content_hash: str
    rebuild_hash: str
    content: Json | None = field(default=None, metadata=OPTIONAL)
    patch: Json | None = field(default=None, metadata=OPTIONAL)
    # The hash of each related file as it then was, or None for one that was absent, to tell drift by.
    file_digests: Json | None = field(default=None, metadata=OPTIONAL | OPAQUE)

    def __attrs_post_init__(self) -> None:
        baseline = self.mode == "baseline"
        body = self.content if baseline else self.patch
        if body is None or baseline != (self.parent_snapshot_id is None):
            raise ValueError("a baseline needs content and no parent, and a patch needs a patch and a parent")
        from_json(body, State)

    def applied_to(self, parent_state: Json) -> Json:
        return {**parent_state, **(self.content or self.patch or {})}


def state_hash(state: Json) -> str:
    return sha256(compact_json(state))


@frozen(kw_only=True)
class Note(Record):
    KIND = "note"
    ID_FIELD = "note_id"
    KEEPS_LINEAGE = True

    note_id: str = field(validator=not_blank)
    schema_version: Literal[1] = 1
    kind: NoteKind = "observation"
    message: str = field(validator=not_blank)
    actor: NoteActor = "agent"
    context_id: str | None = None
    snapshot_id: str | None = None
    related_files: tuple[str, ...] = field(default=(), metadata=REFERENCE)
    status: NoteStatus = "open"
    absorbed_by_snapshot_id: str | None = None
    created_at: str = field(validator=a_time)
    updated_at: str = field(validator=a_time)
    conflicts_with: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)

    @property
    def is_open(self) -> bool:
        return self.status == "open" and self.absorbed_by_snapshot_id is None


@frozen(kw_only=True)
class Focus(Record):
    """Which Context one conversation, or one branch of one worktree, is working on."""

    KIND = "focus"
    ID_FIELD = "focus_id"

    focus_id: str
    context_id: str
    updated_at: str = field(validator=a_time)
