from ctx_cli.declare import GOVERN, Command
from ctx_cli.flags import number, switch
from ctx_gateway import files

command = Command(
    "open",
    "gateway.panel.open_panel",
    help="Open the panel in your browser, to see and review Memory. It starts the gateway if need be.",
    example="ctx open\nctx open --no-browser",
    section=GOVERN,
    params=[
        switch("--no-browser", "noBrowser", "Only print the link. It works once."),
        number("--port", "port", f"Start the gateway there; {files.DEFAULT_PORT} by default."),
    ],
    view="gateway.views.link",
)
