"""The router above the transport: which store gets a request, and by which route.

There are two stores to choose from: the project's, and the user's, which holds user and global Memory.
Each has a writer of its own, and both are reached in the same way: by the transport while the service
answers, and otherwise by `routes`.

Everything but the transport is imported where it is used, so that a command which the service answers
does not load the runtime.
"""

import re
from contextlib import suppress
from typing import Any

from ctx_ipc import wire
from ctx_ipc.connection import Unreachable
from ctx_ipc.transport import Transport
from ctx_runtime.base.errors import CtxError, NotFound, NotInitialized, Unavailable

# These take a scope, which says in which store the record belongs.
_SCOPED_WRITES = ("memory.remember", "decision.add")
# These read the user's Memory along with a project's, so outside any project they read it alone.
_WITHOUT_A_PROJECT = (
    "memory.recall",
    "memory.browse",
    "search.query",
    "search.gate",
    "review.list",
    "hook.rules",
)
_FORGETS = ("forget.one", "forget.records")
# These name a record, which is the user's if the project has none by that id.
_BY_ID = (
    *("memory.govern", "memory.edit", "memory.merge", "memory.history", "memory.feedback", "memory.use"),
    *("review.settle", "review.undo", "decision.why", "search.get", "team.accept", *_FORGETS),
)
_MEMORY_ID = re.compile(r"(?:know|dead)-[0-9a-z-]{6,40}")
_MOST_IDS = 100
_COUNT_SECONDS = 1.0


class StoreClient(Transport):
    """Runs operations whether or not a service is up. One thread at a time may use it."""

    @property
    def is_agents_shell(self) -> bool:
        return bool(self.origin["channel"] == "shell")

    def speak_for_the_user(self) -> None:
        """For a command in an agent's environment, once a person has answered it at a terminal."""
        self.origin |= {"channel": "cli", "host": None}

    def count_given(self, text: str, opened: str | None, *, names_memory: bool) -> None:
        """Tell the usage report that a model was given `text`, having asked for the record `opened`.

        `names_memory` is false for the reply to a write, whose ids are the model's own.
        A count is not worth a connection or an error, so it is dropped unless the service has just answered.
        """
        if self._connection:
            ids = list(dict.fromkeys(_MEMORY_ID.findall(text)))[:_MOST_IDS] if names_memory else []
            given = {"chars": len(text), "ids": ids}
            with suppress(Unreachable, CtxError):
                self.send(
                    wire.request("usage.given", given | {"opened": opened}, self.origin), _COUNT_SECONDS
                )

    def call(self, operation: str, arguments: object = None, *, request_id: str | None = None) -> Any:
        """Run an operation on the store that it concerns, and return its JSON. Raises CtxError."""
        fields = arguments if isinstance(arguments, dict) else {}
        if operation in _SCOPED_WRITES and str(fields.get("scope")).strip().lower() in ("user", "global"):
            _create_user_store()
            return self._call_user_store(operation, arguments, request_id)
        try:
            return self.call_here(operation, arguments, request_id=request_id)
        except (NotFound, NotInitialized) as error:
            if not _user_store_may_answer(operation, fields, error):
                raise
            try:
                return self._call_user_store(operation, arguments, request_id)
            except NotFound:
                raise error from None

    def call_here(self, operation: str, arguments: object = None, *, request_id: str | None = None) -> Any:
        """As `call`, but never on the user's store in place of this one."""
        message = wire.request(operation, {} if arguments is None else arguments, self.origin, request_id)
        try:
            return self.send(message)
        except Unreachable as failure:
            from ctx_ipc.routes import without_service

            return without_service(self, message, failure)

    def _call_user_store(self, operation: str, arguments: object, request_id: str | None) -> Any:
        from ctx_runtime.store.home import user_place

        with StoreClient(user_place(), self.origin["channel"], timeout=self.timeout) as client:
            client.origin |= {key: self.origin[key] for key in ("channel", "host", "session")}
            result = client.call_here(operation, arguments, request_id=request_id)
        if operation in _FORGETS:
            from ctx_ipc.erasure import with_projects

            return with_projects(result)
        return result


def _user_store_may_answer(operation: str, fields: dict[str, Any], error: CtxError) -> bool:
    from ctx_runtime.store.home import user_layout

    names_a_record = operation in _BY_ID or (operation == "memory.remember" and fields.get("supersedes"))
    needs_no_project = operation in _WITHOUT_A_PROJECT and isinstance(error, NotInitialized)
    return (names_a_record or needs_no_project) and user_layout().initialized


def _create_user_store() -> None:
    """The first write that belongs in it creates it. Does nothing if it exists."""
    from ctx_runtime.base.system import make_folder
    from ctx_runtime.store.creation import initialize
    from ctx_runtime.store.home import user_layout

    layout = user_layout()
    try:
        make_folder(layout.root, 0o700)
        initialize(layout)
    except OSError as error:
        raise Unavailable(f"cannot make the user's store in {layout.root}: {error.strerror}") from None
