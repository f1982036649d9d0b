from ctx_cli.declare import Arguments, Command, Group
from ctx_cli.flags import switch
from ctx_cli.output import show
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json


def _start(client: StoreClient, arguments: Arguments) -> Json | None:
    if "foreground" not in arguments:
        return control.start(client)
    from ctx_actors.process import serve

    control.require_startable(client.layout)
    if not serve(
        client.layout, exits_when_idle=False, on_ready=lambda: show(control.status(client), "json", None)
    ):
        raise InvalidRequest("a service is already running here; run `ctx runtime stop` first")
    return None


command = Group(
    "runtime",
    Command(
        "start",
        _start,
        help="Start the service, and return once it answers. It stays until it is stopped.",
        example="ctx runtime start",
        params=[switch("--foreground", "foreground", "Run it in this process, until interrupted.")],
        view="project.views.runtime",
    ),
    *(
        Command(name, run, help=help, example=f"ctx runtime {name}", view="project.views.runtime")
        for name, run, help in (
            (
                "stop",
                lambda client, _: control.stop(client),
                "Stop the service. The next use wakes it again.",
            ),
            ("status", lambda client, _: control.status(client), "Show the service and each of its actors."),
            ("enable", lambda client, _: control.set_enabled(client, True), "Let the service run again."),
            (
                "disable",
                lambda client, _: control.set_enabled(client, False),
                "Stop the service and keep it off. Commands then work in their own process.",
            ),
        )
    ),
    help="Control the background service. Commands wake it by themselves.",
    example="ctx runtime status --format text",
)
