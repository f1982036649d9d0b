"""The Context Pack."""

from ctx_runtime.compiler.manifest import Manifest
from ctx_runtime.compiler.pack import Pack, compile_pack
from ctx_runtime.model.caller import Caller
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index import LAST_CHANGE
from ctx_runtime.store.reader import Reader


@operation("pack.compile", "read", needs_index=True)
def pack(store: Reader, caller: Caller, request: Pack) -> Manifest:
    """Compile the task, the pins and where a conversation stands into one text of a fixed size."""
    manifest = compile_pack(store, caller, request)
    store.project.manifests.put(
        (manifest.identity.manifest_hash, store.noted(LAST_CHANGE)), manifest.selected
    )
    return manifest
