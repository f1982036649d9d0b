"""Removing the files of forgotten Memory, from every folder that the mirror has used, in every checkout."""

import os
from collections.abc import Collection

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import remove_file, sync_folder
from ctx_runtime.erasure.features import REGISTERED, FeatureCopies
from ctx_runtime.mirror.folder import (
    holders_on_disk,
    name_for,
    resolved,
    stamps,
    temporaries,
)
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.outside_places import checkouts, outside_places
from ctx_runtime.store.store import Store


def erase_files(store: Store, forgotten: Collection[str]) -> None:
    """Delete the files of forgotten records, even if they are broken or the mirror is off or has moved."""
    index, root = store.index, store.layout.root
    tracked, current = last_seen(index, "mirror"), index.settings[MIRROR_FOLDER]
    gone = {name for name, row in tracked.items() if row.id in forgotten}
    gone.update(_erase_in(root, current, forgotten, tracked))
    if gone:
        note_seen(index, "mirror", {name: row for name, row in tracked.items() if name not in gone})
    # Files in earlier folders and other checkouts are not tracked, so a broken one is recognised by its name.
    named = {name_for(key): TrackedFile(name_for(key), id=key) for key in forgotten}
    in_other_use = {copies.folder(index) for copies in REGISTERED}
    for chosen in {current, *outside_places(store.layout).folders} - in_other_use:
        for checkout in checkouts(store.layout):
            if (checkout, chosen) != (root, current):
                _erase_in(checkout, chosen, forgotten, named)


def _erase_in(
    root: str, chosen: str, forgotten: Collection[str], tracked: dict[str, TrackedFile]
) -> list[str]:
    try:
        folder = resolved(root, chosen)
    except InvalidRequest:
        return []
    holders = holders_on_disk(folder, (*stamps(folder), *temporaries(folder)), tracked)
    names = [name for name, record_id in holders if record_id in forgotten]
    for name in names:
        remove_file(os.path.join(folder, name))
        sync_folder(folder)
    return names


REGISTERED.append(FeatureCopies(name="Markdown", erase=erase_files))
