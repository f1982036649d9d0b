from ctx_cli.declare import Arguments, Command, Group
from ctx_cli.flags import number, switch
from ctx_cli.output import show
from ctx_gateway import control, files, login
from ctx_gateway.proxy.upstreams import read_connections
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json


def _described(state: Json) -> Json:
    agents = {agent: connection.upstream for agent, connection in read_connections().items()}
    return state | {"installed": login.is_installed(), "agents": agents}


def _start(_: StoreClient, arguments: Arguments) -> Json | None:
    if "foreground" not in arguments:
        return _described(control.start(arguments.get("port")))
    from ctx_gateway.process import serve

    port = control.chosen_port(arguments.get("port"))
    if not serve(port, lambda: show(_described(control.status()), "json", None)):
        raise InvalidRequest("the gateway is already running; run `ctx gateway stop` first")
    return None


def _openapi(_: StoreClient, arguments: Arguments) -> Json:
    from ctx_gateway.openapi import document

    return document(files.address(control.chosen_port()))


def _install(_: StoreClient, arguments: Arguments) -> Json:
    file = login.install(arguments.get("port"))
    return _described(control.status()) | {"file": file}


def _uninstall(_: StoreClient, arguments: Arguments) -> Json:
    removed = login.uninstall()
    return _described(control.status()) | {"removed": removed}


_PORT = number("--port", "port", f"Listen there; {files.DEFAULT_PORT} by default.")

command = Group(
    "gateway",
    Command(
        "start",
        _start,
        help="Start the gateway on 127.0.0.1, and return once it answers. --port 0 takes any free port.",
        example="ctx gateway start",
        params=[_PORT, switch("--foreground", "foreground", "Run it in this process, until interrupted.")],
    ),
    Command(
        "stop",
        lambda *_: _described(control.stop()),
        help="Stop the gateway. Connected agents cannot work until it is started again.",
        example="ctx gateway stop",
    ),
    Command(
        "status",
        lambda *_: _described(control.status()),
        help="Show where the gateway listens, and which agents are connected.",
        example="ctx gateway status --format text",
    ),
    Command(
        "token",
        lambda *_: {"token": files.token()},
        help=f"Print the token that every request needs in {files.TOKEN_HEADER}.",
        example="ctx gateway token",
    ),
    Command("openapi", _openapi, help="Print the OpenAPI document of REST.", example="ctx gateway openapi"),
    Command(
        "install",
        _install,
        help="Run the gateway now and at every login, as a systemd user unit or a launchd agent.",
        example="ctx gateway install",
        params=[_PORT],
    ),
    Command(
        "uninstall", _uninstall, help="Stop and remove the login service.", example="ctx gateway uninstall"
    ),
    help="Control the gateway: the panel, REST and the model proxy. One serves all your projects.",
    example="ctx gateway start",
)
