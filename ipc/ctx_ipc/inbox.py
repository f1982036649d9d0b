"""The inbox: how a write reaches the holder of the lock when no socket can.

A client drops `<time>-<id>.json`. The holder applies it, leaves `<time>-<id>.receipt` and removes the
request. A crash in between only repeats the request, and its id keeps it from being applied twice.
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
from ctx_ipc.decoding import envelope_of, parse_json
from ctx_runtime.errors import CtxError, InvalidRequest, StoreDamaged, Unavailable
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.clock import epoch_ms, parse_time
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.identity import compact_json, sha256
from ctx_runtime.operations.execution import Answer, unwritable
from ctx_runtime.operations.requests import Request
from ctx_runtime.store.aside import set_aside
from ctx_runtime.store.founding import make_private_folder, read_identity
from ctx_runtime.store.layout import Layout, Place, linked_worktrees
from ctx_runtime.store.store import MAY_BE_SAVED
from ctx_runtime.system import list_folder, make_folder, read_file, remove_file, replace_file, sync_folder

log = logging.getLogger(__name__)

_FORMAT = 1
_RECEIPT_SECONDS = 30
_LETTERS_AT_ONCE = 256
# The inbox could be a link to any folder of the user's, so a file of any other name is never touched.
_NAME = re.compile(r"[0-9]{15}-[0-9a-f]{32}\.(json|receipt)(\.[0-9a-f]{8}\.tmp)?")


@frozen
class Letter:
    path: str
    data: bytes
    request: Request


def drop(place: Place, message: Json, caller: Caller) -> str:
    """Returns the request's path once it is on disk. Tries the caller's own worktree last."""
    if (store_id := _store_id(place.layout)) is None:
        raise Unavailable(f"{place.layout.folder} is not migrated, and cannot be now; nothing was saved")
    letter = {"formatVersion": _FORMAT, "storeId": store_id, **message, "caller": to_json(caller)}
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
            replace_file(path, [compact_json(letter)], mode=0o600)
        except OSError as error:
            failure = error
            # If only the folder's fsync failed, the letter is there, and a writer may have it in hand.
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


def has_mail(inboxes: list[str]) -> bool:
    return any(_files(inboxes, (".json", ".receipt")))


def collect(layout: Layout) -> list[Letter]:
    """The waiting requests, oldest first. One that cannot be run is answered here."""
    letters: list[Letter] = []
    inboxes, room = folders(layout), wire.MESSAGE_LIMIT
    _clear_leftovers(layout, inboxes)
    for path in sorted(_files(inboxes, (".json",)), key=os.path.basename):
        if room <= 0 or len(letters) == _LETTERS_AT_ONCE:
            break
        try:
            with open(path, "rb") as file:
                data = file.read(min(os.path.getsize(path), 2 * wire.MESSAGE_LIMIT))
        except (FileNotFoundError, PermissionError):
            continue
        try:
            letters.append(Letter(path, data, request_in(layout, data)))
            room -= len(data)
        except (Unavailable, StoreDamaged):
            # The fault is the store's, and the letter will be good once that is mended.
            break
        except CtxError as error:
            log.warning("set aside %s: %s", path, error)
            set_aside(layout, f"run/inbox/{os.path.basename(path)}", data, str(error))
            _leave_receipt(path, {"reply": wire.reply(None, None, error)})
    return letters


def answer(letter: Letter, outcome: Answer) -> bool:
    """False if the letter stays, because the store could not take it now and later may."""
    if isinstance(outcome.error, Unavailable | StoreDamaged):
        return False
    receipt: Json = {"reply": wire.reply(letter.request.id, outcome.json, outcome.error)}
    if outcome.error:
        receipt["request"] = letter.data.decode(errors="replace")
    _leave_receipt(letter.path, receipt)
    return True


def request_in(layout: Layout, data: bytes) -> Request:
    letter = parse_json(data.decode(errors="replace"))
    envelope = envelope_of(letter)
    # A repository could ship files here. It cannot know the id of the store made after cloning it.
    if letter.get("formatVersion") != _FORMAT or letter.get("storeId") != _store_id(layout):
        raise InvalidRequest("the request was not meant for this store")
    try:
        caller = from_json(letter.get("caller"), Caller)
    except ValueError as fault:
        raise InvalidRequest(f"the request's caller is malformed: {fault}") from None
    parse_time(caller.now)
    request = envelope.request(evolve(caller, channel="inbox"))
    if request.operation.kind != "write":
        raise InvalidRequest(f"{envelope.op} cannot be sent through the inbox")
    return request


def _leave_receipt(path: str, receipt: Json) -> None:
    replace_file(_receipt_path(path), [compact_json(receipt)], mode=0o600, durable="request" in receipt)
    remove_file(path)


def _clear_leftovers(layout: Layout, inboxes: list[str]) -> None:
    """A refusal that nobody came for was answered `queued`, so its request is kept and reported."""
    for path in _files(inboxes, (".receipt", ".tmp")):
        try:
            if abs(time.time() - os.path.getmtime(path)) < _RECEIPT_SECONDS:
                continue
            receipt = json.loads(read_file(path) or b"{}") if path.endswith(".receipt") else {}
            if "request" in receipt:
                reason = f"a queued write was refused: {receipt['reply']['error']['message']}"
                set_aside(layout, f"run/inbox/{os.path.basename(path)}", receipt["request"].encode(), reason)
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
