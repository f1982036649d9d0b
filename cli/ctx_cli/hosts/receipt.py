"""A receipt records a file as it was before the first installation, so that uninstalling can be exact.

Receipts are kept in the user's store. They never decide what is ours; the markers do. Without one, as in a
fresh clone, uninstalling works, and only cannot know whether an empty container or folder was there before.
"""

import base64
import hashlib
import json
import os
from pathlib import Path

from attrs import frozen

from ctx_cli.hosts.core.changes import FileEdit, read_file

_FORMAT = 1


@frozen
class InstallReceipt:
    """`written` is the hash of what we last wrote, or empty once somebody else has changed the file since."""

    original: bytes | None
    written: str
    existing_folder: Path


def content_hash(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()


def read_receipt(user_store: Path, subject: Path) -> InstallReceipt | None:
    try:
        stored = json.loads(read_file(_path(user_store, subject)) or b"")
        original = None if stored["original"] is None else base64.b64decode(stored["original"])
        receipt = InstallReceipt(original, stored["written"], Path(stored["existingFolder"]))
        return receipt if stored["format"] == _FORMAT else None
    except (ValueError, KeyError, TypeError):
        return None


def receipt_change(user_store: Path, subject: Path, receipt: InstallReceipt | None) -> FileEdit:
    path, content = _path(user_store, subject), None
    if receipt:
        stored = {
            "format": _FORMAT,
            "path": str(subject),
            "original": None if receipt.original is None else base64.b64encode(receipt.original).decode(),
            "written": receipt.written,
            "existingFolder": str(receipt.existing_folder),
        }
        content = json.dumps(stored).encode()
    return FileEdit(path, read_file(path), content, private=True, keep=user_store)


def _path(user_store: Path, subject: Path) -> Path:
    return user_store / "integrations" / f"{content_hash(os.fsencode(subject))[:24]}.json"
