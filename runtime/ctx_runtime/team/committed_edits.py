"""A Memory's file that was written by hand and committed, as in a review, with no ctx to give it a revision.

Every clone must make the same record of it, and none may rewrite it, or each would have a change to commit.
So what the file does not say is taken from its commit.
"""

import os

from attrs import evolve

from ctx_runtime.markdown import memory_file
from ctx_runtime.model import clock
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import FromTeam
from ctx_runtime.store.reader import Reader
from ctx_runtime.workspace.git import run_git


def as_committed(store: Reader, path: str, text: str) -> Memory | None:
    """Sealed. None if the file has changes that are not committed. Raises ValueError."""
    folder, name = os.path.split(path)
    within = ("--", f":(literal){name}")
    if run_git(folder, "status", "--porcelain", "--untracked-files", *within) != "":
        return None
    at, _, author = (run_git(folder, "log", "-1", "--format=%aI %an", *within) or "").strip().partition(" ")
    if not at:
        return None
    at, claimed = clock.timestamp(clock.parse_time(at)), memory_file.claimed_id(text)
    defaults = {"id": claimed or f"know-md-{content_hash([name])[:16]}", "createdAt": at, "updatedAt": at}
    written = memory_file.parse(
        text, defaults if claimed else defaults | {"source": "import"}, store.memory(defaults["id"])
    )
    return evolve(written, updated_at=at, from_team=FromTeam(author=author)).sealed()
