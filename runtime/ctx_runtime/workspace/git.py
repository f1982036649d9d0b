"""Read a worktree's branch and commit from the files in `.git`, and run `git` safely for the rest.

Every request needs HEAD, and starting `git` for it would cost far more than reading two small files. Only a
repository in the reftable format has to be asked.
"""

import os
import sys
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from ctx_runtime.model.activity import Head
from ctx_runtime.workspace.layout import git_pointer

_BRANCHES = "refs/heads/"
_ORIGIN = "refs/remotes/origin/"
_REFTABLE_PLACEHOLDER = "ref: refs/heads/.invalid"
_SYMBOLIC_DEPTH = 5
_TIMEOUT_SECONDS = 20
_REFLOG_LINE_BYTES = 4096

# A repository's configuration can name programs for Git to start. Comparing working files would run clean
# filters, which `uncommitted.py` switches off, and these settings close the other ways.
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "log.showSignature=false")
_INHERITED = ("GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}


@frozen
class Repository:
    top: str
    git_dir: str
    """This worktree's own HEAD, index and operation in progress."""
    common_dir: str
    """The refs and objects that all linked worktrees share."""

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def index_file(self) -> str:
        return os.path.join(self.git_dir, "index")


def repository_at(folder: str) -> Repository | None:
    """The repository whose top level is exactly `folder`."""
    git_dir = os.path.join(folder, ".git")
    if not os.path.isdir(git_dir):
        if (pointed := git_pointer(git_dir)) is None:
            return None
        git_dir = os.path.normpath(pointed)
    if not os.path.isfile(os.path.join(git_dir, "HEAD")):
        return None
    common = git_pointer(os.path.join(git_dir, "commondir"))
    return Repository(folder, git_dir, os.path.normpath(common) if common else git_dir)


def find_repository(folder: str) -> Repository | None:
    """The nearest repository at or above `folder`."""
    folder = os.path.abspath(folder)
    while (repository := repository_at(folder)) is None:
        folder, name = os.path.split(folder)
        if not name:
            return None
    return repository


def read_head(worktree: str) -> Head:
    """Never fails. During a rebase, the branch is the one being rebased."""
    repository = find_repository(worktree)
    return head_of(repository) if repository else Head()


def head_of(repository: Repository) -> Head:
    target = _read(repository.git_dir, "HEAD")
    if target == _REFTABLE_PLACEHOLDER:
        ref, commit = _ask_git_for_head(repository)
    else:
        ref, commit = _follow(repository, target)
    ref = (
        ref
        or _read(repository.git_dir, "rebase-merge", "head-name")
        or _read(repository.git_dir, "rebase-apply", "head-name")
    )
    branch = os.fsencode(ref.removeprefix(_BRANCHES)).decode("utf-8", "replace")
    return Head(branch if ref.startswith(_BRANCHES) else None, commit if is_object_id(commit) else None)


def read_refs(repository: Repository, refs: Sequence[str]) -> list[str]:
    """The commits of those refs that exist. Each is named in full, as `refs/heads/main`."""
    refs = [ref for ref in refs if ".." not in ref]
    if refs and _is_reftable(repository):
        listed = run_git(repository.top, "for-each-ref", "--format=%(refname) %(objectname)", *refs) or ""
        return [commit for ref, commit in map(str.split, listed.splitlines()) if ref in refs]
    packed = _packed_refs(repository)
    commits = (_read(repository.common_dir, ref) or _packed(packed, ref) for ref in refs)
    return list(filter(is_object_id, commits))


def default_branch(repository: Repository) -> str:
    """The branch that the remote `origin` names as its HEAD. Empty if that is not known."""
    if _is_reftable(repository):
        target = run_git(repository.top, "symbolic-ref", "--quiet", f"{_ORIGIN}HEAD") or ""
    else:
        target = _read(repository.common_dir, f"{_ORIGIN}HEAD")
    return target.strip().partition(_ORIGIN)[2]


def operation_in_progress(repository: Repository) -> Literal["merge", "rebase"] | None:
    def present(*parts: str) -> bool:
        return os.path.exists(os.path.join(repository.git_dir, *parts))

    if present("rebase-merge") or present("rebase-apply", "rebasing"):
        return "rebase"
    return "merge" if present("MERGE_HEAD") else None


def checked_out_at(repository: Repository) -> int:
    """When HEAD was switched to another commit, in epoch seconds, if that was its last move. Otherwise 0."""
    try:
        with open(os.path.join(repository.git_dir, "logs", "HEAD"), "rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _REFLOG_LINE_BYTES, 0))
            entry, _, action = log.read().splitlines()[-1].partition(b"\t")
        before, after, *_, seconds, _ = entry.split()
        return int(seconds) if action.startswith(b"checkout:") and before != after else 0
    except (OSError, LookupError, ValueError):
        return 0


def is_object_id(text: str) -> bool:
    """Stored commits can come from an imported file, so check one before it becomes an argument."""
    return 7 <= len(text) <= 64 and not text.strip("0123456789abcdef")


def run_git(worktree: str, *arguments: str, seconds: float = _TIMEOUT_SECONDS) -> str | None:
    """Return what `git` printed, or None if it is absent, failed or hung. It takes no lock, asks no
    question and reaches no network."""
    printed = _output_of(worktree, *arguments, seconds=seconds)
    return None if printed is None else _decode(printed)


def read_committed(worktree: str, commit: str, path: str) -> bytes | None:
    """A file of the worktree as it is in a commit, or None if Git lacks it. No filter runs."""
    return _output_of(worktree, "cat-file", "blob", f"{commit}:./{path}") if is_object_id(commit) else None


def _output_of(worktree: str, *arguments: str, seconds: float = _TIMEOUT_SECONDS) -> bytes | None:
    import subprocess

    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _INHERITED}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "--no-pager", "-C", worktree, *settings, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment | _ENVIRONMENT,
            timeout=seconds,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def list_from_git(worktree: str, command: str, *arguments: str) -> list[str] | None:
    """The fields that a command prints under `-z`."""
    printed = run_git(worktree, command, "-z", *arguments)
    return None if printed is None else printed.split("\0")[:-1]


def _follow(repository: Repository, target: str) -> tuple[str, str]:
    ref = ""
    for _ in range(_SYMBOLIC_DEPTH):
        if not target.startswith("ref:"):
            break
        ref = target.removeprefix("ref:").strip()
        if not ref.startswith("refs/") or ".." in ref:
            return "", ""
        target = _read(repository.common_dir, ref) or _packed(_packed_refs(repository), ref)
    return ref, target


def _is_reftable(repository: Repository) -> bool:
    return _read(repository.git_dir, "HEAD") == _REFTABLE_PLACEHOLDER


def _packed_refs(repository: Repository) -> bytes:
    return _read_bytes(os.path.join(repository.common_dir, "packed-refs"))


def _packed(refs: bytes, ref: str) -> str:
    end = refs.find(b" " + os.fsencode(ref) + b"\n")
    return refs[refs.rfind(b"\n", 0, end) + 1 : end].decode("ascii", "replace") if end > 0 else ""


def _ask_git_for_head(repository: Repository) -> tuple[str, str]:
    printed = run_git(repository.top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    if printed is None:
        return (run_git(repository.top, "symbolic-ref", "--quiet", "HEAD") or "").strip(), ""
    commit, _, ref = printed.strip().partition("\n")
    return ("" if ref == "HEAD" else ref), commit


def _read(*parts: str) -> str:
    return _decode(_read_bytes(os.path.join(*parts)).strip())


def _decode(data: bytes) -> str:
    # As `os.fsdecode`, which on Windows would refuse damaged bytes.
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (OSError, ValueError):
        return b""
