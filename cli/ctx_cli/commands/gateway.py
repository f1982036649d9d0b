from ctx_cli.declare import Command, Group
from ctx_cli.flags import number, switch
from ctx_gateway import files

_PORT = number("--port", "port", f"Listen there; {files.DEFAULT_PORT} by default.")

command = Group(
    "gateway",
    Command(
        "start",
        "gateway.handlers.start",
        help="Start the gateway on 127.0.0.1, and return once it answers. --port 0 takes any free port.",
        example="ctx gateway start",
        params=[_PORT, switch("--foreground", "foreground", "Run it in this process, until interrupted.")],
    ),
    Command(
        "stop",
        "gateway.handlers.stop",
        help="Stop the gateway. Connected agents cannot work until it is started again.",
        example="ctx gateway stop",
    ),
    Command(
        "status",
        "gateway.handlers.status",
        help="Show where the gateway listens, and which agents are connected.",
        example="ctx gateway status --format text",
    ),
    Command(
        "token",
        lambda *_: {"token": files.token()},
        help=f"Print the token that every request needs in {files.TOKEN_HEADER}.",
        example="ctx gateway token",
    ),
    Command(
        "openapi",
        "gateway.handlers.openapi",
        help="Print the OpenAPI document of REST.",
        example="ctx gateway openapi",
    ),
    Command(
        "install",
        "gateway.handlers.install",
        help="Run the gateway now and at every login, as a systemd user unit or a launchd agent.",
        example="ctx gateway install",
        params=[_PORT],
    ),
    Command(
        "uninstall",
        "gateway.handlers.uninstall",
        help="Stop and remove the login service.",
        example="ctx gateway uninstall",
    ),
    help="Control the gateway: the panel, REST and the model proxy. One serves all your projects.",
    example="ctx gateway start",
)
