"""An encoder that gets its vectors from an OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence

import httpx2
import numpy as np

from ctx_runtime.base.endpoint import Endpoint
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import Vectors, unit_length

_TIMEOUT_SECONDS = 30
# In characters. Short enough for a model that takes 512 tokens of English, as many do.
_LONGEST_TEXT = 1500


class EndpointEncoder:
    def __init__(self, card: ModelCard, endpoint: Endpoint) -> None:
        self._card, self._url = card, endpoint.url
        self._http = httpx2.Client(
            headers=endpoint.headers(),
            timeout=_TIMEOUT_SECONDS,
            verify=httpx2.create_ssl_context(),
            # A proxy named in the environment must not receive what is meant for this machine.
            trust_env=not endpoint.is_local,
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
