"""An OpenAI-compatible endpoint of the user's choice, and where its key is kept."""

import os
import re
from urllib.parse import urlsplit

from attrs import frozen

from ctx_runtime.errors import InvalidRequest, Unavailable

KEYRING_SERVICE = "fluffy-context"
_KEY_REFERENCE = re.compile(r"env:[A-Za-z_]\w*|keyring:\S+")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "PYTHON_KEYRING_BACKEND")


@frozen(kw_only=True)
class Endpoint:
    url: str
    # A reference, `env:NAME` or `keyring:NAME`. The key itself is never stored.
    key: str | None = None

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def variables(self) -> list[str]:
        """What a service needs of its starter's environment to reach this."""
        kind, _, name = (self.key or "").partition(":")
        proxies = [spelled for proxy in _PROXY_VARIABLES for spelled in (proxy, proxy.lower())]
        return [*proxies, "SSL_CERT_FILE", "SSL_CERT_DIR", *([name] if kind == "env" else _KEYRING_VARIABLES)]

    def headers(self) -> dict[str, str]:
        """Raises Unavailable if the key cannot be had. A keyring may block."""
        return {"Authorization": f"Bearer {_secret(self.key)}"} if self.key else {}


def checked_endpoint(url: str, route: str, key: str | None, *, url_name: str, key_name: str) -> Endpoint:
    """`url` may end in `route` already. Errors use the names, and repeat neither value: it may be a key."""
    if key and not _KEY_REFERENCE.fullmatch(key):
        raise InvalidRequest(
            f"{key_name} takes a reference, env:NAME or keyring:NAME, and never the key itself"
        )
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        sound = False
    if not sound or parts.username or parts.password:
        raise InvalidRequest(f"{url_name} takes an http or https address that holds no password")
    path = parts.path.rstrip("/").removesuffix(route) + route
    return Endpoint(url=parts._replace(path=path).geturl(), key=key or None)


def _secret(reference: str) -> str:
    kind, _, name = reference.partition(":")
    if kind == "env":
        secret = os.environ.get(name)
    else:
        import keyring

        try:
            secret = keyring.get_password(KEYRING_SERVICE, name)
        except keyring.errors.KeyringError as error:
            raise Unavailable(f"the keyring cannot be read ({type(error).__name__}); use env:NAME") from None
    if not (secret := (secret or "").strip()):
        remedy = f"export {name}" if kind == "env" else f"run `keyring set {KEYRING_SERVICE} {name}`"
        raise Unavailable(f"the key {reference} is not set; {remedy}")
    if not (secret.isascii() and secret.isprintable()):
        raise Unavailable(f"the key {reference} holds characters that no key has")
    return secret
