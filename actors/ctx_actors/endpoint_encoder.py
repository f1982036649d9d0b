"""Vectors from an OpenAI-compatible embeddings endpoint."""

import os
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx2
import numpy as np

from ctx_runtime.errors import Unavailable
from ctx_runtime.recall.embedding.card import Endpoint, ModelCard
from ctx_runtime.recall.embedding.encoder import Vectors, unit_length

KEYRING_SERVICE = "fluffy-context"
_SECONDS = 30
# Short enough for a model that takes 512 tokens of English, as many do.
_LONGEST_TEXT = 1500


class EndpointEncoder:
    def __init__(self, card: ModelCard, endpoint: Endpoint) -> None:
        self._card, self._url = card, endpoint.url
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {_secret(endpoint.key)}"} if endpoint.key else {},
            timeout=_SECONDS,
            trust_env=urlsplit(endpoint.url).hostname not in ("localhost", "127.0.0.1", "::1"),
        )

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        """Raises Unavailable. No message quotes the endpoint's answer, which can echo the key."""
        body = {"model": self._card.name, "input": [text[:_LONGEST_TEXT] for text in texts]}
        try:
            response = self._http.post(self._url, json=body)
        except httpx2.HTTPError as error:
            raise Unavailable(f"{self._url} is out of reach ({type(error).__name__})") from None
        if not response.is_success:
            raise Unavailable(
                f"{self._url} answered {response.status_code}; check the address, model and key"
            )
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
            count, width = vectors.shape
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable(f"{self._url} did not answer with embeddings") from None
        if count != len(texts) or not width or not np.isfinite(vectors).all():
            raise Unavailable(f"{self._url} did not answer with one embedding for each text")
        if self._card.width not in (0, width):
            raise Unavailable(
                f"{self._url} now gives vectors of width {width}; run `ctx model install` again"
            )
        return unit_length(vectors)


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
