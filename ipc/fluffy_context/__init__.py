"""The Python API of ctx.

Results are the JSON that the `ctx` command prints, as dicts and lists with camelCase keys. A refusal is
a `CtxError`.

    import fluffy_context as ctx

    ctx.save_context(".", title="Fix the callback", pending_tasks=["add a test"])
    print(ctx.compile_context(".", "webhook signature")["text"])
"""

from ctx_runtime.compiler.manifest import rebuild_manifest_hash, validate_manifest_identity
from ctx_runtime.errors import CtxError, InvalidRequest, NotFound, NotInitialized, StoreDamaged, Unavailable
from ctx_runtime.model.identity import canonical_json, content_hash
from ctx_runtime.model.text import estimate_tokens
from ctx_runtime.version import VERSION as __version__
from fluffy_context.clients import AsyncClient, Client, operations
from fluffy_context.functions import (
    Changes,
    CompileOptions,
    OrientOptions,
    RecallOptions,
    RememberOptions,
    compile_context,
    context_expand,
    context_orient,
    load_context,
    recall,
    record_context_use,
    remember,
    save_context,
    search_context,
    sessions,
    task_end,
)

__all__ = [
    "AsyncClient",
    "Changes",
    "Client",
    "CompileOptions",
    "CtxError",
    "InvalidRequest",
    "NotFound",
    "NotInitialized",
    "OrientOptions",
    "RecallOptions",
    "RememberOptions",
    "StoreDamaged",
    "Unavailable",
    "__version__",
    "canonical_json",
    "compile_context",
    "content_hash",
    "context_expand",
    "context_orient",
    "estimate_tokens",
    "load_context",
    "operations",
    "rebuild_manifest_hash",
    "recall",
    "record_context_use",
    "remember",
    "save_context",
    "search_context",
    "sessions",
    "task_end",
    "validate_manifest_identity",
]
