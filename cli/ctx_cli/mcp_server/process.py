"""Starting the MCP server. A host waits for this at the beginning of every conversation."""

import gc
import os


def run(lean: bool = False) -> int:
    # Importing the SDK makes many objects and no garbage, and collecting meanwhile slows the start.
    gc.disable()
    try:
        import trio

        from ctx_cli.mcp_server.server import serve

        gc.freeze()
        gc.enable()
        trio.run(serve, lean or os.environ.get("CTX_MCP_TOOLS") == "lean")
    except* KeyboardInterrupt:
        raise SystemExit(130) from None
    return 0
