"""An OpenAI-compatible endpoint of the user's choice, and where its key is kept."""

from urllib.parse import urlsplit

from attrs import frozen

from ctx_runtime.base.credentials import require_reference, secret_at, variables_for
from ctx_runtime.base.errors import InvalidRequest, Unavailable

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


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
        """The environment variables that a service must inherit to reach this endpoint."""
        proxies = [spelled for proxy in _PROXY_VARIABLES for spelled in (proxy, proxy.lower())]
        return [*proxies, "SSL_CERT_FILE", "SSL_CERT_DIR", *variables_for(self.key)]

    def headers(self) -> dict[str, str]:
        """Raises Unavailable if the key cannot be had. A keyring may block."""
        return {"Authorization": f"Bearer {_secret(self.key)}"} if self.key else {}


def checked_endpoint(url: str, route: str, key: str | None, *, url_name: str, key_name: str) -> Endpoint:
    """`url` may end in `route` already. Errors use the names, and repeat neither value: it may be a key."""
    require_reference(key, key_name, "key")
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
    secret = secret_at(reference, "key").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise Unavailable(f"the key {reference} holds characters that no key has")
    return secret
