"""Bytes that could not be used are kept in `.context/aside/`, each file beside the reason."""

import json
import os

from attrs import frozen

from ctx_runtime.model import clock
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json, sha256
from ctx_runtime.saved_text import read_saved
from ctx_runtime.store.founding import make_private_folder
from ctx_runtime.store.layout import Layout
from ctx_runtime.system import list_folder, replace_file

_REASON = ".reason.json"


@frozen
class SetAside:
    source: str
    reason: str
    kept_at: str
    occurred_at: str
    schema_version: int = 1


def set_aside(layout: Layout, source: str, data: bytes, reason: str) -> SetAside:
    """Keep `data`, which came from `source` inside the store. The same bytes are kept once."""
    make_private_folder(layout.aside)
    name = f"{source.replace('/', '-')[-120:]}.{sha256(data)[:12]}"
    report = SetAside(source, reason, f"aside/{name}", clock.now())
    replace_file(layout.path(report.kept_at), [data])
    replace_file(layout.path(report.kept_at + _REASON), [indented_json(to_json(report)), b"\n"])
    return report


def reports(layout: Layout) -> list[SetAside]:
    """What is set aside. Deleting a kept file withdraws its report."""
    found = []
    for name in list_folder(layout.aside):
        path = os.path.join(layout.aside, name)
        if name.endswith(_REASON) and os.path.exists(path.removesuffix(_REASON)):
            try:
                found.append(from_json(json.loads(read_saved(path)), SetAside))
            except ValueError:
                continue
    return found
