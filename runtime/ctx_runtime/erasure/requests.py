"""Carry an erasure from the user's store into each project.

A user's Memory may be quoted in the turns of any project, but only a project's own writer may change its
store. So the request is a file beside that project's journal, which stays until its writer has taken it.
"""

import glob
import json
import os
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from ctx_runtime.base.errors import StoreDamaged, Unavailable
from ctx_runtime.base.system import read_file, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import compact_json, content_hash
from ctx_runtime.store.home import known_projects
from ctx_runtime.workspace.layout import Layout

_NAME = "forgetting-{}.json"


@frozen
class ErasureRequest:
    claims: tuple[str, ...]
    format_version: Literal[1] = 1


def send_to_projects(record_ids: Sequence[str], claims: tuple[str, ...]) -> None:
    """Leave a request in every known project. It is idempotent, and one failure does not stop the rest."""
    name, failures = _NAME.format(content_hash([record_ids, claims])[:16]), []
    for root in known_projects() if claims else ():
        try:
            path = os.path.join(Layout(root).journal, name)
            replace_file(path, [compact_json(to_json(ErasureRequest(claims)))], mode=0o600)
        except OSError as error:
            failures.append(f"cannot write to {root}: {error.strerror}")
    if failures:
        raise Unavailable("; ".join(failures))


def waiting_in(layout: Layout) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(layout.journal), _NAME.format("*"))))


def unfinished_projects() -> list[str]:
    """The projects that have a request waiting, or an erasure that is not finished."""
    return [root for root in known_projects() if is_unfinished(Layout(root))]


def is_unfinished(layout: Layout) -> bool:
    return bool(waiting_in(layout)) or os.path.exists(pending_path(layout))


def pending_path(layout: Layout) -> str:
    return os.path.join(layout.journal, "forgetting.json")


def place_of(root: str) -> str:
    """What a receipt calls a project."""
    return f"project {root}"


def claims_in(path: str) -> tuple[str, ...]:
    try:
        return from_json(json.loads(read_file(path) or b""), ErasureRequest).claims
    except ValueError as fault:
        raise StoreDamaged(
            f"{path} is unreadable ({fault}); delete it and use `ctx forget --query`"
        ) from None
