"""What the observers saw. Paths are relative to the worktree; no file content is ever held."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL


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
    size_bytes: int | None = field(default=None, metadata=OPTIONAL)
    mtime_ms: int | None = field(default=None, metadata=OPTIONAL)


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

# Types of event in the activity stream. The subject of the first three is the worktree's id.
FILES_CHANGED = "files.changed"
HEAD_MOVED = "git.moved"
# Its body has `intent`: a short, scrubbed form of a prompt.
PROMPT_SEEN = "prompt.seen"
# Its subject is the name under which the operation is counted.
OPERATION_USED = "operation.used"
# A tool's or a command's reply to an agent. Its subject is the channel.
REPLY_GIVEN = "reply.given"


@frozen
class FileActivity:
    """Changes merged by path. After a storm, `changes` is a sample and `path_count` the whole number."""

    paths: tuple[str, ...]
    changes: tuple[FileChange, ...]
    path_count: int
    coalesced: bool
    truncated: bool


@frozen
class GitActivity:
    cause: str
    before: Head
    after: Head


@frozen(kw_only=True)
class OperationUse:
    succeeded: bool
    duration_ms: float
    input_chars: int
    input_bytes: int
    output_chars: int
    output_bytes: int
