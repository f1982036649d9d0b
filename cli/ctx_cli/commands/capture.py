from ctx_cli.declare import SWITCH_ON, Command, Group, Remote
from ctx_ipc.client import StoreClient


def _switch(client: StoreClient, on: bool) -> object:
    from ctx_cli.consent import switch
    from ctx_runtime.base.settings import CAPTURE
    from ctx_runtime.base.system import make_folder

    switch(client, CAPTURE, on)
    if on:
        # A hook with no service cannot afford to read the settings on the chance that capture is on.
        make_folder(client.layout.path("journal/turns"))
    return client.call("session.capture")


command = Group(
    "capture",
    Command(
        "enable",
        lambda client, _: _switch(client, True),
        help="Record this project's conversations, from now on.",
        example="ctx capture enable",
        view="sessions.views.capture",
    ),
    Command(
        "disable",
        lambda client, _: _switch(client, False),
        help="Stop recording. What is stored stays.",
        example="ctx capture disable",
        view="sessions.views.capture",
    ),
    Remote(
        "status",
        "session.capture",
        help="Say whether conversations are recorded, and how many are stored.",
        example="ctx capture status",
        view="sessions.views.capture",
    ),
    help="Switch the recording of conversations on or off. Secrets are scrubbed.",
    example="ctx capture enable",
    section=SWITCH_ON,
)
