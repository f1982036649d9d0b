"""The Python API of ctx.

Results are the JSON that the `ctx` command prints, as dicts and lists with camelCase keys. A failure is
a `CtxError`.

    import fluffy_context as ctx

    ctx.checkpoint(".", title="Fix the callback", pending_tasks=["add a test"])
    print(ctx.compile(".", "webhook signature")["text"])
"""

from ctx_runtime.base.errors import (
    CtxError,
    EditConflict,
    InvalidRequest,
    NotFound,
    NotInitialized,
    StoreDamaged,
    Unavailable,
)
from ctx_runtime.base.version import VERSION as __version__
from ctx_runtime.compiler.manifest import rebuild_manifest_hash, validate_manifest_identity
from ctx_runtime.model.identity import canonical_json, content_hash
from ctx_runtime.text.strings import estimate_tokens
from fluffy_context.clients import AsyncClient, Client, operations
from fluffy_context.functions import (
    Changes,
    CompileOptions,
    OrientOptions,
    RecallOptions,
    RememberOptions,
    SearchOptions,
    checkpoint,
    compile,
    context_done,
    expand,
    feedback_use,
    orient,
    recall,
    remember,
    resume,
    search,
    sessions_list,
)

# Aliases, most of them the TypeScript tool's names. They are part of the public API.
compile_context = compile
context_expand = expand
context_orient = orient
load_context = resume
record_context_use = feedback_use
save_context = checkpoint
search_context = search
sessions = sessions_list
task_end = context_done

__all__ = [
    "AsyncClient",
    "Changes",
    "Client",
    "CompileOptions",
    "CtxError",
    "EditConflict",
    "InvalidRequest",
    "NotFound",
    "NotInitialized",
    "OrientOptions",
    "RecallOptions",
    "RememberOptions",
    "SearchOptions",
    "StoreDamaged",
    "Unavailable",
    "__version__",
    "canonical_json",
    "checkpoint",
    "compile",
    "compile_context",
    "content_hash",
    "context_done",
    "context_expand",
    "context_orient",
    "estimate_tokens",
    "expand",
    "feedback_use",
    "load_context",
    "operations",
    "orient",
    "rebuild_manifest_hash",
    "recall",
    "record_context_use",
    "remember",
    "resume",
    "save_context",
    "search",
    "search_context",
    "sessions",
    "sessions_list",
    "task_end",
    "validate_manifest_identity",
]
