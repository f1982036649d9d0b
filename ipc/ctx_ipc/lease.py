"""The lease: where the running service listens, and the two secrets by which each side knows the other."""

from __future__ import annotations

from ctx_ipc import bare_json
from ctx_runtime.store.layout import Layout
from ctx_runtime.version import PROTOCOL, VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctx_ipc.wire import Message

_SECRETS = ("token", "proof")


class Lease:
    def __init__(self, fields: Message) -> None:
        self.fields = fields
        self.port = int(fields["port"])
        self.token = str(fields["token"])
        self.proof = str(fields["proof"])
        self.release = _release(fields["version"])
        if not (0 < self.port < 65536 and self.token.isalnum() and self.proof.isalnum()):
            raise ValueError("not a lease")

    @property
    def is_older(self) -> bool:
        return self.release < _release(VERSION)

    @property
    def is_understood(self) -> bool:
        return self.fields.get("protocolVersion") == PROTOCOL

    @property
    def public(self) -> Message:
        return {key: value for key, value in self.fields.items() if key not in _SECRETS}


def read_lease(layout: Layout) -> Lease | None:
    """None unless there is one that makes sense. Even then, its service may be gone."""
    try:
        with open(layout.lease, "rb") as file:
            lease = Lease(bare_json.loads(file.read(4096)))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    # A copy of a project brings the original's lease with it.
    return lease if lease.fields.get("projectRoot") == layout.root else None


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:3] if part.isdigit()]
