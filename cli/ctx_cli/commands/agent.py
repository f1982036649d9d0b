from ctx_cli.declare import AGENTS, Group, Styled
from ctx_cli.flags import switch
from ctx_cli.mcp_server import process

_EXAMPLE = "ctx agent serve"

command = Group(
    "agent",
    Styled(
        "serve",
        help="Run the MCP server on stdin and stdout. The agent's host starts it.",
        example=_EXAMPLE,
        params=[switch("--lean", "lean", "Five tools that answer in short text, in place of the full set.")],
        callback=process.run,
    ),
    help="Serve ctx's tools to an agent, over MCP.",
    example=_EXAMPLE,
    section=AGENTS,
)
