from ctx_cli.declare import SWITCH_ON, Command, Group, Remote

command = Group(
    "capture",
    Command(
        "enable",
        "sessions.capture.enable",
        help="Record this project's conversations, from now on.",
        example="ctx capture enable",
        view="sessions.views.capture",
    ),
    Command(
        "disable",
        "sessions.capture.disable",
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
