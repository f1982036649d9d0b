"""A store's id and format version, as `journal/store.json` gives them."""

import json

from attrs import frozen

from ctx_runtime.base.errors import StoreDamaged, Unavailable
from ctx_runtime.base.version import STORE_FORMAT
from ctx_runtime.model.convert import from_json
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout


@frozen
class StoreIdentity:
    format_version: int
    store_id: str
    created_at: str


def read_identity(layout: Layout) -> StoreIdentity | None:
    """None for a store that has not been migrated. One of a newer format is refused."""
    try:
        data = json.loads(read_saved(layout.identity))
        version = data.get("formatVersion") if isinstance(data, dict) else None
        if isinstance(version, int) and version > STORE_FORMAT:
            raise newer_format(layout.identity, version)
        identity = from_json(data, StoreIdentity)
        if not identity.store_id.isalnum():
            raise ValueError("storeId may hold only letters and digits")
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise StoreDamaged(f"{layout.identity} is unreadable ({error}); delete it to get a new one") from None
    return identity


def newer_format(path: str, version: object) -> Unavailable:
    return Unavailable(f"{path} has format version {version}, which is newer than this ctx; upgrade ctx")
