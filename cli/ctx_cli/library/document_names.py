"""Name the documents of an import, so that one folder's never replace another's.

A file in the project is named by its path there, which is the same from every worktree. One from outside is
named from its own folder on, as `docs/index.md`. Where that is another folder's, it takes as many of its
parents' names as it needs: `shipping/docs/index.md`.
"""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest, NotFound, Unavailable
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import path_id


class DocumentNames:
    """For one import of the file or folder at `path`, which is called `base`."""

    def __init__(self, client: StoreClient, source: str, path: Path) -> None:
        self._worktree = Path(client.place.worktree)
        self._origin = None if path.is_relative_to(self._worktree) else path_id(str(path))
        held: list[Json] = []
        # The source may be about to be made. In a sandbox an import is queued, with no list to be had.
        with suppress(NotFound, Unavailable):
            held = client.call("kb.documents", {"source": source})["documents"]
        self._foreign = {document["name"] for document in held if not self.owns(document)}
        self.base = (
            self._free_name(path, held) if self._origin else path.relative_to(self._worktree).as_posix()
        )

    def owns(self, document: Json) -> bool:
        """A document with no origin is the project's if it has that file, and otherwise anyone's."""
        if "origin" in document:
            return bool(document["origin"] == self._origin)
        return self._origin is None or not os.path.exists(self._worktree / document["name"])

    def claim(self, name: str) -> Json:
        """The fields of `kb.import` that name a document."""
        if unicodedata.normalize("NFC", name) in self._foreign:
            raise InvalidRequest(
                f"{name} is the name of a document from another folder; "
                "remove that one, or use another source or --name"
            )
        return {"name": name, "origin": self._origin}

    def _free_name(self, path: Path, held: list[Json]) -> str:
        parts = [unicodedata.normalize("NFC", part) for part in path.parts[1:]]
        names = ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
        own = {document["name"] for document in held if document.get("origin") == self._origin}
        earlier = (name for name in names if _any_under(name, own))
        free = (name for name in names if not _any_under(name, self._foreign))
        return next(earlier, None) or next(free, path.as_posix())


def _any_under(base: str, names: set[str]) -> bool:
    return any(f"{name}/".startswith(f"{base}/") for name in names)
