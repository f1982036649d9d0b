"""What a Memory's evidence looked like when it was verified, and the flag that says it no longer does."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.anchor import CodeChange
from ctx_runtime.model.convert import OPTIONAL

StaleReason = Literal["evidence_changed", "evidence_deleted", "reported_wrong", "premise_retired"]


@frozen
class Fingerprint:
    """Hashes of one project file, or of a range of its lines. No content is held."""

    evidence: str
    """The entry of the Memory's evidence that this stands for, as it was typed."""
    path: str
    digest: str
    """Of the whole file."""
    commit: str | None = None
    first_line: int | None = None
    last_line: int | None = None
    lines_digest: str | None = None
    anchor: str | None = None
    """The hash of the range's first line, by which it is found again after a move."""
    copies: int = 1
    """How often the file held these lines, so that a twin is not taken for the moved range."""
    version: int = 1


@frozen
class ReviewNeeded:
    """Derived for one worktree at read time, and never stored."""

    reason: StaleReason
    paths: tuple[str, ...]
    since_commit: str | None = None
    premises: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    changes: tuple[CodeChange, ...] = field(default=(), metadata=OPTIONAL)
    # The code changed, and nothing that the claim names is known to be wrong.
    soft: bool = field(default=False, metadata=OPTIONAL)


@frozen
class Drift:
    """How far a worktree has moved since a checkpoint. The counts are None if Git has lost its commit."""

    since_commit: str | None = None
    commits_ahead: int | None = 0
    commits_behind: int | None = 0
    """Commits that the checkpoint stood on and HEAD lacks, as after a rebase, a reset or a switch."""
    changed_files: tuple[str, ...] = ()
