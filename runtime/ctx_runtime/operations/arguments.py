"""Checks of the arguments that several features take."""

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.context import Context, Snapshot
from ctx_runtime.model.convert import Json
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.workspace.path_rules import Admitted


def named_source(store: Reader, context_id: str | None, snapshot_id: str | None) -> Context | None:
    """The Context that a request names, once it and the Snapshot are known to exist and to agree."""
    if not context_id:
        if snapshot_id:
            raise InvalidRequest("--snapshot needs --context")
        return None
    context = store.require(Context, context_id)
    if snapshot_id and store.require(Snapshot, snapshot_id).context_id != context_id:
        raise InvalidRequest(f"Snapshot {snapshot_id} is not part of Context {context_id}")
    return context


def notice_of_ignored(paths: Admitted) -> Json:
    """The `ignoredFiles` key of a result, if the path rules dropped any path."""
    return {"ignoredFiles": list(paths.ignored)} if paths.ignored else {}
