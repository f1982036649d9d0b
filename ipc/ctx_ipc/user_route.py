"""Which requests go to the user's store. It has a writer of its own, reached as any project's is."""

from typing import Any

from ctx_ipc.client import Client
from ctx_runtime.errors import CtxError, NotFound, NotInitialized, Unavailable
from ctx_runtime.store.home import user_layout, user_place

# These read the user's Memory along with a project's, so outside any project they read it alone.
_WITHOUT_A_PROJECT = ("memory.recall", "memory.browse", "search.query", "review.list", "hook.rules")
_FORGETS = ("forget.one", "forget.records")
# These name a record, which is the user's if the project has none by that id.
_BY_ID = (
    *("memory.govern", "memory.edit", "memory.merge", "memory.history", "memory.feedback", "memory.use"),
    *("review.settle", "decision.why", "search.get", "team.accept", *_FORGETS),
)


def write_for_the_user(client: Client, operation: str, arguments: object, request_id: str | None) -> Any:
    """The store is made by the first such write."""
    from ctx_runtime.store.founding import initialize
    from ctx_runtime.system import make_folder

    layout = user_layout()
    try:
        make_folder(layout.root, 0o700)
        initialize(layout)
    except OSError as error:
        raise Unavailable(f"cannot make the user's store in {layout.root}: {error.strerror}") from None
    return _call(client, operation, arguments, request_id)


def instead(
    client: Client, operation: str, arguments: object, request_id: str | None, refusal: CtxError
) -> Any:
    """Ask the user's store for what the project has refused. Failing that, the refusal stands."""
    supersedes = isinstance(arguments, dict) and arguments.get("supersedes")
    is_theirs = operation in _BY_ID or (operation == "memory.remember" and supersedes)
    if (is_theirs or (operation in _WITHOUT_A_PROJECT and isinstance(refusal, NotInitialized))) and (
        user_layout().initialized
    ):
        try:
            return _call(client, operation, arguments, request_id)
        except NotFound:
            pass
    raise refusal


def _call(client: Client, operation: str, arguments: object, request_id: str | None) -> Any:
    origin = client.origin
    with Client(
        user_place(),
        origin["channel"],
        host=origin["host"],
        session=origin["session"],
        patience=client.patience,
    ) as users:
        answer = users.call_here(operation, arguments, request_id=request_id)
    if operation in _FORGETS:
        from ctx_ipc.forgetting import with_projects

        return with_projects(answer)
    return answer
