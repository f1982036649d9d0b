"""A project's vectors, together with the connection to the model host that computes them.

The embedder and `--mode hybrid` wait for a model that is loading. A prompt does not: it has a short timeout,
and any failure is raised as Unavailable, on which search falls back to keywords.

Everything here blocks, and runs on worker threads.
"""

import time
from base64 import b64decode
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ctx_actors.embedding.model_host import EMBED
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.launcher import start_failure, wake, why_not_wake
from ctx_ipc.routes import retire_older_service
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.identity import content_hash
from ctx_runtime.search.embedding.backlog import EmbeddingBatch
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import Vectors
from ctx_runtime.search.embedding.vectors import VectorTable, VectorUpdate
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.home import user_layout, user_place
from ctx_runtime.store.project import Recent
from ctx_runtime.store.vector_search import VectorCursor
from ctx_runtime.workspace.layout import Layout

# How long a prompt waits for its vector, from a local model and from an endpoint.
_PROMPT_SECONDS, _ENDPOINT_PROMPT_SECONDS = 0.4, 1.0
# After a timeout, prompts skip the model for this long instead of each waiting for it in turn.
_COOLDOWN_SECONDS = 5
# For callers that pass `wait`: how long an answer may take, and how long the model's service may to start.
_WAIT_SECONDS = 40
_START_SECONDS = 15
_POLL_SECONDS = 0.05


def _digest(text: str) -> str:
    return content_hash(text)[:16]


class SemanticIndex:
    """What search sees as `project.meaning`, and what the embedder fills."""

    def __init__(self, layout: Layout, card: ModelCard) -> None:
        self._card = card
        self._table = VectorTable(layout, card)
        self._user = user_layout()
        self._idle_clients: list[StoreClient] = []
        self._queries = Recent[Vectors](16)
        self._cooldown_until = 0.0

    @property
    def cursors(self) -> Mapping[str, VectorCursor]:
        return self._table.cursors

    def similarities(
        self, query: str, partitions: Sequence[str], nearest: int, also: Collection[str], *, wait: bool
    ) -> dict[str, float]:
        if (vector := self._queries.get(query)) is None:
            vector = self._embed([query], queries=True, wait=wait)[0]
            self._queries.put(query, vector)
        return self._table.similarities(vector, partitions, nearest, also)

    def warm(self) -> None:
        """Returns once the model is loaded. Raises Unavailable."""
        self._embed([], queries=False, wait=True)

    def changed_texts(self, batch: EmbeddingBatch) -> dict[str, str]:
        """The texts that are new or changed, by record."""
        texts = {key: record.text for key, record in batch.records.items() if record}
        return {key: text for key, text in texts.items() if _digest(text) != self._table.digest(key)}

    def embed(self, texts: dict[str, str]) -> dict[str, Vectors]:
        """Touches no file, so a caller may stop waiting for it. Raises Unavailable."""
        rows = self._embed(list(texts.values()), queries=False, wait=True) if texts else ()
        return dict(zip(texts, rows, strict=True))

    def save(self, batch: EmbeddingBatch, vectors: dict[str, Vectors]) -> None:
        present = {key: record for key, record in batch.records.items() if record}
        self._table.update(
            [
                VectorUpdate(key, partition, _digest(text), vectors.get(key))
                for key, (partition, text) in present.items()
            ],
            batch.records.keys() - present.keys(),
            batch.stream,
            batch.cursor,
        )

    def close(self) -> None:
        self._table.close()
        while self._idle_clients:
            self._idle_clients.pop().close()

    def _embed(self, texts: list[str], *, queries: bool, wait: bool) -> Vectors:
        """Ask the model host, and start its service if it is down. Raises Unavailable."""
        if not wait and time.monotonic() < self._cooldown_until:
            raise Unavailable("the model was too slow a moment ago")
        # A client serves one thread at a time, so each call borrows one from the pool.
        try:
            client = self._idle_clients.pop()
        except IndexError:
            client = StoreClient(user_place(), "api")
        prompt_seconds = _ENDPOINT_PROMPT_SECONDS if self._card.endpoint else _PROMPT_SECONDS
        client.timeout = _WAIT_SECONDS if wait else prompt_seconds
        arguments = {"model": self._card.id, "texts": texts, "queries": queries, "wait": wait}
        deadline = time.monotonic() + (_START_SECONDS if wait else 0)
        try:
            while True:
                try:
                    packed = b64decode(client.ask_service(EMBED, arguments)["vectors"])
                    return np.frombuffer(packed, "<f4").reshape(len(texts), self._card.width)
                except Unresponsive:
                    self._cooldown_until = time.monotonic() + _COOLDOWN_SECONDS
                    raise Unavailable("the model did not answer in time") from None
                except Unreachable:
                    self._wake(client)
                if time.monotonic() >= deadline:
                    raise Unavailable("the model is still loading")
                time.sleep(_POLL_SECONDS)
        finally:
            self._idle_clients.append(client)

    def _wake(self, client: StoreClient) -> None:
        if reason := why_not_wake(self._user):
            raise Unavailable(f"the model's service is not started: {reason}")
        try:
            initialize(self._user)
        except OSError as error:
            raise Unavailable(f"cannot make {self._user.folder}: {error.strerror}") from None
        retire_older_service(client)
        if not wake(self._user):
            raise Unavailable(f"the model's service cannot start: {start_failure(self._user)}")
