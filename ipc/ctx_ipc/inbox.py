"""The inbox: a folder through which a write reaches the lock's holder when no socket can.

A command in an agent's sandbox may have no network, not even loopback, while a service outside holds the
store's lock. The client then writes `<time>-<id>.json` here. The writer applies it, writes
`<time>-<id>.receipt` and removes the request. A crash between those steps only repeats the request, and its
id keeps it from being applied twice.

The folder is inside the project, so its files are untrusted: only writes are accepted, and only those that
carry this store's id.
"""

import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from attrs import evolve, frozen

from ctx_ipc import wire
from ctx_ipc.envelope import envelope_of, parse_json
from ctx_runtime.base.clock import epoch_ms, parse_time
from ctx_runtime.base.errors import CtxError, InvalidRequest, StoreDamaged, Unavailable
from ctx_runtime.base.system import (
    list_folder,
    make_folder,
    make_private_folder,
    read_file,
    remove_file,
    replace_file,
    sync_folder,
)
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.identity import compact_json, sha256
from ctx_runtime.operations.execution import Answer, unwritable
from ctx_runtime.operations.table import Request
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.quarantine import quarantine_bytes
from ctx_runtime.store.store import MAY_BE_SAVED
from ctx_runtime.workspace.layout import Layout, Place, linked_worktrees

log = logging.getLogger(__name__)

_FORMAT = 1
_RECEIPT_SECONDS = 30
_BATCH_SIZE = 256
# The inbox could be a link to any folder of the user's, so a file of any other name is never touched.
_NAME = re.compile(r"[0-9]{15}-[0-9a-f]{32}\.(json|receipt)(\.[0-9a-f]{8}\.tmp)?")


@frozen
class InboxMessage:
    path: str
    data: bytes
    request: Request


def enqueue(place: Place, message: Json, caller: Caller) -> str:
    """Write a request durably, and return its path.

    A sandbox may allow writing only inside a linked worktree, so that worktree's inbox is the second choice.
    """
    if (store_id := _store_id(place.layout)) is None:
        raise Unavailable(f"{place.layout.folder} is not migrated, and cannot be now; nothing was saved")
    stored = {"formatVersion": _FORMAT, "storeId": store_id, **message, "caller": to_json(caller)}
    stored["projectRoot"] = place.layout.root
    name = f"{epoch_ms(caller.now):015d}-{sha256(message['id'].encode())[:32]}.json"
    failure = OSError()
    for layout in (place.layout, Layout(place.worktree)):
        path = os.path.join(layout.inbox, name)
        try:
            if layout.root != place.layout.root:
                make_folder(layout.folder, below=layout.root)
            make_private_folder(layout.run)
            make_private_folder(layout.inbox)
            sync_folder(layout.run, parents=2)
            replace_file(path, [compact_json(stored)], mode=0o600)
        except OSError as error:
            failure = error
            # If only the folder's fsync failed, the message is there, and a writer may be applying it.
            if os.path.exists(path) or os.path.exists(_receipt_path(path)):
                raise Unavailable(f"cannot sync {path}: {error.strerror}; {MAY_BE_SAVED}") from None
        else:
            return path
    raise unwritable(place.layout.folder, failure)


def take_receipt(path: str) -> Json | None:
    receipt = _receipt_path(path)
    try:
        reply = wire.as_reply(json.loads(read_file(receipt) or b"")["reply"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    with suppress(OSError):
        remove_file(receipt)
    return reply


def folders(layout: Layout) -> list[str]:
    return [layout.inbox, *(Layout(worktree).inbox for worktree in linked_worktrees(layout.root))]


def has_files(inboxes: list[str]) -> bool:
    return any(_files(inboxes, (".json", ".receipt")))


def collect(layout: Layout) -> list[InboxMessage]:
    """Return a batch of waiting requests, oldest first. An invalid one is quarantined and answered here."""
    messages: list[InboxMessage] = []
    inboxes, room = folders(layout), wire.MESSAGE_LIMIT
    _clear_leftovers(layout, inboxes)
    for path in sorted(_files(inboxes, (".json",)), key=os.path.basename):
        if room <= 0 or len(messages) == _BATCH_SIZE:
            break
        try:
            with open(path, "rb") as file:
                data = file.read(min(os.path.getsize(path), 2 * wire.MESSAGE_LIMIT))
        except (FileNotFoundError, PermissionError):
            continue
        try:
            messages.append(InboxMessage(path, data, request_in(layout, data)))
            room -= len(data)
        except (Unavailable, StoreDamaged):
            # The store is at fault, so the message waits until the store is repaired.
            break
        except CtxError as error:
            log.warning("quarantined %s: %s", path, error)
            quarantine_bytes(layout, f"run/inbox/{os.path.basename(path)}", data, str(error))
            _leave_receipt(path, {"reply": wire.reply(None, None, error)})
    return messages


def answer(message: InboxMessage, outcome: Answer) -> bool:
    """Replace a message by its receipt. If the store failed, keep it for a retry and return False."""
    if isinstance(outcome.error, Unavailable | StoreDamaged):
        return False
    receipt: Json = {"reply": wire.reply(message.request.id, outcome.json, outcome.error)}
    if outcome.error:
        receipt["request"] = message.data.decode(errors="replace")
    _leave_receipt(message.path, receipt)
    return True


def request_in(layout: Layout, data: bytes) -> Request:
    message = parse_json(data.decode(errors="replace"))
    envelope = envelope_of(message)
    # A repository could ship files here. It cannot know the id of the store made after cloning it.
    if message.get("formatVersion") != _FORMAT or message.get("storeId") != _store_id(layout):
        raise InvalidRequest("the request was not meant for this store")
    try:
        caller = from_json(message.get("caller"), Caller)
    except ValueError as error:
        raise InvalidRequest(f"the request's caller is malformed: {error}") from None
    parse_time(caller.now)
    theirs = str(message.get("projectRoot", layout.root))
    worktree, cwd = (_as_mounted(path, theirs, layout.root) for path in (caller.worktree, caller.cwd))
    request = envelope.request(evolve(caller, channel="inbox", worktree=worktree, cwd=cwd))
    if request.operation.kind != "write":
        raise InvalidRequest(f"{envelope.op} cannot be sent through the inbox")
    return request


def _as_mounted(path: str, theirs: str, ours: str) -> str:
    """A sender in a container has the project at another path than the writer has."""
    return ours + path[len(theirs) :] if f"{path}{os.sep}".startswith(f"{theirs}{os.sep}") else path


def _leave_receipt(path: str, receipt: Json) -> None:
    replace_file(_receipt_path(path), [compact_json(receipt)], mode=0o600, durable="request" in receipt)
    remove_file(path)


def _clear_leftovers(layout: Layout, inboxes: list[str]) -> None:
    """Remove old receipts and temporary files.

    The sender of an uncollected error was told `queued`, so that request is quarantined, not just dropped.
    """
    for path in _files(inboxes, (".receipt", ".tmp")):
        try:
            if abs(time.time() - os.path.getmtime(path)) < _RECEIPT_SECONDS:
                continue
            receipt = json.loads(read_file(path) or b"{}") if path.endswith(".receipt") else {}
            if "request" in receipt:
                reason = f"a queued write was refused: {receipt['reply']['error']['message']}"
                quarantine_bytes(
                    layout, f"run/inbox/{os.path.basename(path)}", receipt["request"].encode(), reason
                )
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            pass
        remove_file(path)


def _files(inboxes: list[str], suffixes: tuple[str, ...]) -> Iterator[str]:
    for folder in inboxes:
        names = (name for name in list_folder(folder) if name.endswith(suffixes) and _NAME.fullmatch(name))
        paths = (os.path.join(folder, name) for name in names)
        yield from (path for path in paths if os.path.isfile(path) and not os.path.islink(path))


def _receipt_path(path: str) -> str:
    return path.removesuffix(".json") + ".receipt"


def _store_id(layout: Layout) -> str | None:
    identity = read_identity(layout)
    return identity.store_id if identity else None
