"""The actor that holds the embedding model. It runs in the user's own service, and serves every project.

    unloaded -> loading    a request arrives
    loading  -> loaded     or `broken`, if the model cannot be loaded
    loaded   -> unloaded   no request came for `semantic.idle_unload_seconds`
    broken   -> unloaded   after RETRY_SECONDS, so that the next request tries again

A request for a newly installed model leads to `loading` from any state. Each request names the id of the
model that it expects and is refused if that is not the installed one, so a project that has not noticed a
switch yet gets no vectors from the wrong model.
"""

import logging
from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import trio
from attrs import frozen

from ctx_actors.feature import FeatureActor, ServiceContext
from ctx_actors.mailbox import Latest
from ctx_actors.problem import OngoingProblem
from ctx_runtime.base.errors import CtxError, InvalidRequest, Unavailable
from ctx_runtime.base.settings import MODEL_IDLE
from ctx_runtime.model.convert import Json, Malformed, Strict, from_json
from ctx_runtime.search.embedding.card import NEEDS_EXTRA, ModelCard, files_of, installed

if TYPE_CHECKING:
    from ctx_runtime.search.embedding.encoder import Encoder

log = logging.getLogger(__name__)

# Requests to the user's service.
EMBED, MODEL_STATE = "model.embed", "model.state"
RETRY_SECONDS = 10
# However short the idle time is set, the requests that waited for the model get to use it.
_MIN_LOADED_SECONDS = 1

ModelState = Literal["unloaded", "loading", "loaded", "broken"]


@frozen(kw_only=True)
class _EmbedRequest(Strict):
    model: str
    texts: tuple[str, ...]
    queries: bool = False
    # Whether to wait for a model that is not loaded yet. Either way, asking loads it.
    wait: bool = False


def load_encoder(card: ModelCard, folder: str) -> "Encoder":
    """Load the model and, if it is local, run it once. A failure to do so is raised as Unavailable."""
    try:
        if card.endpoint:
            from ctx_actors.embedding.endpoint_encoder import EndpointEncoder

            return EndpointEncoder(card, card.endpoint)
        from ctx_runtime.search.embedding.encoder import LocalEncoder

        encoder = LocalEncoder(card, Path(folder))
        encoder.encode(
            ["a first run, which is slow and shows whether the files fit each other"], queries=True
        )
    except ModuleNotFoundError:
        raise Unavailable(NEEDS_EXTRA) from None
    except CtxError:
        raise
    except Exception as error:
        # ONNX Runtime and the tokenizers raise exceptions with no common base class.
        cause = " ".join(str(error).split())[:200]
        raise Unavailable(f"{card.name} cannot be loaded ({cause}); run `ctx model install`") from error
    return encoder


class ModelHost(FeatureActor):
    name = "model-host"
    user_service_only = True

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        self.controls = {EMBED: self.embed, MODEL_STATE: self.state}
        self._state = Latest[ModelState]("unloaded")
        self._card: ModelCard | None = None
        self._encoder: Encoder | None = None
        # Apart from `problem`, since the embedder of each project that it affects warns of it.
        self._failure = OngoingProblem(log)
        self._last_use = 0.0
        # Keyed by `queries`: a query has threads of its own, so it never waits behind a batch.
        self._threads = {True: trio.CapacityLimiter(4), False: trio.CapacityLimiter(1)}

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Load the model when it is asked for, and unload it when it has been idle."""
        task_status.started()
        while True:
            while (state := self._state.value) != "loading":
                await self._state.differs_from(state)
            card = self._card
            assert card is not None
            try:
                self._encoder = await trio.to_thread.run_sync(load_encoder, card, files_of(card))
                self._failure.clear()
            except CtxError as error:
                self._failure.report(error)
            if card is self._card:
                await self._hold()
            self._encoder = None

    async def _hold(self) -> None:
        """Returns when the model has idled, a failure is due for another try, or another model is wanted."""
        state: ModelState = "loaded" if self._encoder else "broken"
        self._state.set(state)
        since = self._last_use = trio.current_time()
        while self._state.value == state:
            until = self._last_use + self._idle_seconds() if self._encoder else since + RETRY_SECONDS
            with trio.move_on_at(max(until, since + _MIN_LOADED_SECONDS)):
                await self._state.differs_from(state)
                return
            if not self._encoder or trio.current_time() >= self._last_use + self._idle_seconds():
                self._state.set("unloaded")

    def _idle_seconds(self) -> float:
        return self.project.config.load()[MODEL_IDLE]

    async def state(self, _: Json) -> Json:
        return {"state": self._state.value, "problem": self._failure.message}

    async def embed(self, arguments: Json) -> Json:
        """Rows of little-endian floats, in base64. Raises Unavailable unless the model is ready."""
        self.service.note_use()
        try:
            request = from_json(arguments, _EmbedRequest)
        except Malformed as fault:
            raise InvalidRequest(str(fault)) from None
        self._request_model(request.model)
        if request.wait:
            await self._state.differs_from("loading")
        encoder, card = self._encoder, self._card
        if self._state.value != "loaded" or not encoder or not card or card.id != request.model:
            raise Unavailable(self._failure.message or "the model is still loading")
        if not request.texts:
            return {"vectors": ""}
        try:
            vectors = await trio.to_thread.run_sync(
                lambda: encoder.encode(request.texts, queries=request.queries),
                limiter=self._threads[request.queries],
                abandon_on_cancel=True,
            )
        except Unavailable as error:
            self._failure.message = str(error)
            raise
        self._failure.clear()
        return {"vectors": b64encode(vectors.astype("<f4").tobytes()).decode()}

    def _request_model(self, model_id: str) -> None:
        """Count a use of the model, and have `run` load it if it is not the one in memory."""
        self._last_use = trio.current_time()
        if self._state.value == "unloaded" or not self._card or self._card.id != model_id:
            card = installed()
            if card is None or card.id != model_id:
                raise Unavailable("the model has just been changed or removed")
            self._card = card
            self._state.set("loading")
