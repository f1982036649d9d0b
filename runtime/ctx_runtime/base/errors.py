"""Failures that a user can act on. The message is one line: what was wrong, and what to do."""


class CtxError(Exception):
    """The base of every expected failure. `code` names its kind on the wire."""

    code = "error"


class InvalidRequest(CtxError):
    code = "invalid_request"


class NotFound(CtxError):
    code = "not_found"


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
