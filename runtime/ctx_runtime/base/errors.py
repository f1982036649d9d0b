"""Failures that a user can act on. The message is one line: what was wrong, and what to do."""


class CtxError(Exception):
    """The base of every expected failure. `code` names its kind on the wire."""

    code = "error"


class ParsingDeferred(CtxError):
    """The service runs the request again once its files are parsed, so no caller sees this."""

    code = "parsing_deferred"


class InvalidRequest(CtxError):
    code = "invalid_request"


class NotFound(CtxError):
    code = "not_found"


class EditConflict(CtxError):
    """The record is no longer what the caller read."""

    code = "edit_conflict"


class NotInitialized(CtxError):
    code = "not_initialized"


class StoreDamaged(CtxError):
    code = "store_damaged"


class Unavailable(CtxError):
    """The request was sound, and may succeed once the named cause is gone."""

    code = "unavailable"


def error_for(code: str, message: str) -> CtxError:
    """Rebuild on the client the error that the service raised."""
    kinds = {kind.code: kind for kind in CtxError.__subclasses__()}
    return kinds.get(code, CtxError)(message)


def did_you_mean(typed: str, names: list[str], cutoff: float = 0.6) -> str:
    """A question that offers the one or two names nearest to a mistyped one. Empty if none is near."""
    from difflib import get_close_matches

    close = get_close_matches(typed.lower(), names, n=2, cutoff=cutoff)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
