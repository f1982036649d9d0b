"""The quarantine, `.context/aside/`: bytes that could not be used, each file beside a report of why.

Torn writes, damaged segments and unreadable v1 files are copied here before they are truncated or written
over, so that recovery destroys nothing. `ctx status` shows each report as a warning.
"""

import json
import os

from attrs import frozen

from ctx_runtime.base import clock
from ctx_runtime.base.system import list_folder, make_private_folder, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json, sha256
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout

_REASON = ".reason.json"


@frozen
class Quarantined:
    source: str
    reason: str
    kept_at: str
    occurred_at: str
    schema_version: int = 1


def quarantine_bytes(layout: Layout, source: str, data: bytes, reason: str) -> Quarantined:
    """Keep `data`, which came from `source` inside the store. The same bytes are kept once."""
    make_private_folder(layout.quarantine)
    name = f"{source.replace('/', '-')[-120:]}.{sha256(data)[:12]}"
    report = Quarantined(source, reason, f"aside/{name}", clock.now())
    replace_file(layout.path(report.kept_at), [data])
    replace_file(layout.path(report.kept_at + _REASON), [indented_json(to_json(report)), b"\n"])
    return report


def reports(layout: Layout) -> list[Quarantined]:
    """The report of each quarantined file that still exists. Deleting the file dismisses it."""
    found = []
    for name in list_folder(layout.quarantine):
        path = os.path.join(layout.quarantine, name)
        if name.endswith(_REASON) and os.path.exists(path.removesuffix(_REASON)):
            try:
                found.append(from_json(json.loads(read_saved(path)), Quarantined))
            except ValueError:
                continue
    return found
