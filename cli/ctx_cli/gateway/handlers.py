"""The handlers of `ctx gateway`."""

from ctx_cli.declare import Arguments
from ctx_cli.output import show
from ctx_gateway import control, files, login
from ctx_gateway.proxy.upstreams import read_connections
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json


def _described(state: Json) -> Json:
    agents = {agent: connection.upstream for agent, connection in read_connections().items()}
    return state | {"installed": login.is_installed(), "agents": agents}


def start(_: StoreClient, arguments: Arguments) -> Json | None:
    if "foreground" not in arguments:
        return _described(control.start(arguments.get("port")))
    from ctx_gateway.process import serve

    port = control.chosen_port(arguments.get("port"))
    if not serve(port, lambda: show(_described(control.status()), "json", None)):
        raise InvalidRequest("the gateway is already running; run `ctx gateway stop` first")
    return None


def openapi(_: StoreClient, arguments: Arguments) -> Json:
    from ctx_gateway.openapi import document

    return document(files.address(control.chosen_port()))


def install(_: StoreClient, arguments: Arguments) -> Json:
    file = login.install(arguments.get("port"))
    return _described(control.status()) | {"file": file}


def uninstall(_: StoreClient, arguments: Arguments) -> Json:
    removed = login.uninstall()
    return _described(control.status()) | {"removed": removed}


def stop(*_: object) -> Json:
    return _described(control.stop())


def status(*_: object) -> Json:
    return _described(control.status())
