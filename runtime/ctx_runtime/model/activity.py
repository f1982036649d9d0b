"""What the observers saw. Paths are relative to the worktree; no file content is ever held."""

from typing import Literal

from attrs import frozen


@frozen
class Head:
    """Where a worktree stands. All is None outside Git; `commit` is None on an unborn branch."""

    branch: str | None = None
    commit: str | None = None


@frozen
class FileChange:
    path: str
    kind: Literal["created", "modified", "deleted"]
    file_type: Literal["file", "directory", "symlink", "unknown"] = "file"
    size_bytes: int | None = None
    mtime_ms: int | None = None


@frozen
class FilesChanged:
    worktree: str
    changes: tuple[FileChange, ...]


@frozen
class HeadMoved:
    worktree: str
    before: Head
    after: Head
    cause: Literal["branch", "commit", "merge", "rebase"]


Observation = FilesChanged | HeadMoved
