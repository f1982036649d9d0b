import gc

from ctx_cli.declare import SWITCH_ON, Group, Styled

_EXAMPLE = "ctx agent serve"


def _serve() -> None:
    # Importing the SDK makes many objects and no garbage, and collecting meanwhile slows the start.
    gc.disable()
    import trio

    from ctx_cli.mcp_server.server import serve

    gc.freeze()
    gc.enable()
    trio.run(serve)


command = Group(
    "agent",
    Styled(
        "serve",
        help="Run the MCP server on stdin and stdout. The agent's host starts it.",
        example=_EXAMPLE,
        callback=_serve,
    ),
    help="Serve ctx's tools to an agent, over MCP.",
    example=_EXAMPLE,
    section=SWITCH_ON,
)
