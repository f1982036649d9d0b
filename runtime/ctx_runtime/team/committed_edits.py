"""Import a Memory's file that was edited by hand and committed, for example in a code review.

Such a file has no valid revision. Every clone must derive the same record from it, and none may rewrite it,
or each would have a change to commit. So what the file does not say is taken from its Git history: its
author, its earlier versions and, if it has none, its id. None of that depends on which commits a clone has
synced at, or changes in a rebase.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve

from ctx_runtime.base import clock
from ctx_runtime.mirror import memory_file
from ctx_runtime.mirror.changed_files import first_id
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import EARLIER_KEPT, FromTeam
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.encoding import decode_saved
from ctx_runtime.workspace.git import list_from_git, run_git


class CommittedEdit(NamedTuple):
    memory: Memory
    # The revisions that the file had in earlier commits.
    ancestors: tuple[str, ...]


class _Commit(NamedTuple):
    id: str
    at: str
    author: str
    # From the top of the repository.
    path: str


def as_committed(store: Reader, path: str, text: str) -> CommittedEdit | None:
    """The record that a committed file stands for. None if it has uncommitted changes. Raises ValueError."""
    folder, name = os.path.split(path)
    if run_git(folder, "status", "--porcelain", "--untracked-files", "--", f":(literal){name}") != "":
        return None
    if not (history := list(_history(folder, name))):
        return None

    def text_at(commit: _Commit) -> str:
        return decode_saved(
            os.fsencode(run_git(folder, "cat-file", "blob", f"{commit.id}:{commit.path}") or "")
        )

    origin, claimed = history[-1], memory_file.claimed_id(text)
    memory_id = claimed or first_id(origin.path.rpartition("/")[2], text_at(origin))
    at = clock.timestamp(clock.parse_time(origin.at))
    defaults = {"id": memory_id, "createdAt": at, "updatedAt": at}
    if not claimed:
        # A made-up parent, since only a record that has one can list its other ancestors.
        defaults |= {"source": "import", "revision": content_hash(memory_id)[:16]}

    def version(written: str) -> Memory:
        return memory_file.parse(written, defaults, store.unfiltered_memory(memory_id)).sealed()

    memory, earlier = version(text), list[str]()
    for commit in history[:EARLIER_KEPT]:
        with suppress(ValueError):
            if (old := version(text_at(commit))).key == memory.key and old.revision != memory.revision:
                earlier.append(old.revision or "")
    lineage = tuple(dict.fromkeys((*earlier, *memory.earlier_revisions)))[:EARLIER_KEPT]
    by = FromTeam(author=history[0].author)
    return CommittedEdit(evolve(memory, earlier_revisions=lineage, from_team=by), tuple(earlier))


def _history(folder: str, name: str) -> Iterator[_Commit]:
    """Newest first, through renames, back to where the file was added or copied."""
    options = ("--follow", "--name-status", "--no-show-signature", "--format=%H %aI %an")
    fields = iter(list_from_git(folder, "log", *options, "--", f":(literal){name}") or ())
    for header in fields:
        commit, at, author = header.split(" ", 2)
        status = next(fields).strip()
        paths = [next(fields) for _ in range(2 if status[0] in "RC" else 1)]
        yield _Commit(commit, at, author, paths[-1])
        if status[0] in "AC":
            return
