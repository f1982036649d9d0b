"""Starting the MCP server. A host waits for this at the beginning of every conversation."""

import gc


def run() -> int:
    # Importing the SDK makes many objects and no garbage, and collecting meanwhile slows the start.
    gc.disable()
    try:
        import trio

        from ctx_cli.mcp_server.server import serve

        gc.freeze()
        gc.enable()
        trio.run(serve)
    except* KeyboardInterrupt:
        raise SystemExit(130) from None
    return 0
