"""From a client's JSON to a checked, typed request. Every route comes through here."""

from attrs import field, frozen, validators

from ctx_runtime.api.table import find
from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Malformed, from_json
from ctx_runtime.operations.table import Request
from ctx_runtime.text.strings import well_formed
from ctx_runtime.workspace.git import read_head

LIST_LIMIT = 1000
DEPTH_LIMIT = 64
_NAME_LIMIT = 512


@frozen(kw_only=True)
class Origin:
    """What a client says of itself. The rest of the Caller is worked out where the request runs."""

    worktree: str
    cwd: str
    channel: str
    host: str | None = None
    session: str | None = None
    utc_offset_minutes: int = field(default=0, validator=[validators.gt(-1440), validators.lt(1440)])

    def caller(self) -> Caller:
        head = read_head(self.worktree)
        return Caller(
            worktree=self.worktree,
            cwd=self.cwd,
            branch=head.branch and well_formed(head.branch),
            commit=head.commit,
            channel=_name(self.channel),
            host=_name(self.host) if self.host else None,
            session=_name(self.session) if self.session else None,
            now=clock.now(),
            utc_offset_minutes=self.utc_offset_minutes,
        )


def prepare(request_id: str, name: str, arguments: object, caller: Caller) -> Request:
    operation = find(name)
    if not 0 < len(request_id) <= _NAME_LIMIT or not request_id.isprintable():
        raise InvalidRequest(f"a request id is 1 to {_NAME_LIMIT} printable characters")
    try:
        typed: object = from_json(
            _within_limits(arguments, "arguments", operation.text_limit), operation.request
        )
    except Malformed as fault:
        raise InvalidRequest(str(fault)[:1000]) from None
    return Request(request_id, operation, caller, typed)


def _within_limits(value: object, name: str, text_limit: int, depth: int = 0) -> object:
    if depth > DEPTH_LIMIT:
        raise InvalidRequest(f"{name} is nested more than {DEPTH_LIMIT} deep")
    if isinstance(value, str):
        if value.isascii() and len(value) <= text_limit:
            return value
        text = well_formed(value)
        if len(text) > text_limit or len(text.encode()) > text_limit:
            raise InvalidRequest(f"{name} is over the limit of {text_limit // 1024} KiB; shorten it")
        return text
    if isinstance(value, list | tuple | dict) and len(value) > LIST_LIMIT:
        raise InvalidRequest(f"{name} has more than the limit of {LIST_LIMIT:,} items")
    if isinstance(value, list | tuple):
        return [_within_limits(item, name, text_limit, depth + 1) for item in value]
    if isinstance(value, dict):
        return {
            k: _within_limits(v, k, text_limit, depth + 1)
            for k, v in zip(map(_name, value), value.values(), strict=True)
        }
    return value


def _name(text: object) -> str:
    return well_formed(str(text)[:_NAME_LIMIT])
