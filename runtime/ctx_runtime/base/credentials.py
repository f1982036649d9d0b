"""References to a secret, `env:NAME` or `keyring:NAME`, which are stored in the secret's place."""

import os
import re
import shlex
import sys

from ctx_runtime.base.errors import InvalidRequest, Unavailable

KEYRING_SERVICE = "fluffy-context"
_REFERENCE = re.compile(r"env:[A-Za-z_]\w*|keyring:\S+")
_KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "PYTHON_KEYRING_BACKEND")


def require_reference(reference: str | None, flag: str, noun: str) -> None:
    """The error does not repeat the value, which may be the secret."""
    if reference and not _REFERENCE.fullmatch(reference):
        raise InvalidRequest(
            f"{flag} takes a reference, env:NAME or keyring:NAME, and never the {noun} itself"
        )


def variables_for(reference: str | None) -> list[str]:
    """The environment variables that a service must inherit to look the secret up."""
    kind, _, name = (reference or "").partition(":")
    return [name] if kind == "env" else list(_KEYRING_VARIABLES)


def secret_at(reference: str, noun: str) -> str:
    """Raises Unavailable if it is not there. A keyring may block."""
    kind, _, name = reference.partition(":")
    if kind == "env":
        secret = os.environ.get(name)
    else:
        import keyring

        try:
            secret = keyring.get_password(KEYRING_SERVICE, name)
        except Exception as error:
            # A backend is a plugin, and raises whatever its own library does.
            raise Unavailable(f"the keyring cannot be read ({type(error).__name__}); use env:NAME") from None
    if not secret or not secret.strip():
        # An installer such as `uv tool` puts only `ctx` on the PATH.
        saving = shlex.join([sys.executable, "-m", "keyring", "set", KEYRING_SERVICE, name])
        remedy = f"export {name}" if kind == "env" else f"run `{saving}`"
        raise Unavailable(f"the {noun} {reference} is not set; {remedy}")
    return secret
