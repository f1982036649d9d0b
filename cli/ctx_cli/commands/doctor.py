from ctx_cli.declare import Command
from ctx_cli.flags import argument, switch
from ctx_runtime.base.features import FEATURES

command = Command(
    "doctor",
    "doctor.handlers.diagnose",
    help="Check the store and its service, and suggest repairs.\n\n"
    "It changes nothing without --fix, and a fix keeps every damaged byte in .context/aside/.",
    example="ctx doctor --format text",
    params=[
        switch("--fix", "fix", "Make the repairs that are safe."),
        switch("--host", "host", "Check the agent hosts too: all of them, or the one named."),
        *(
            switch(f"--{f.check.name}", f.check.name, f.check.flag_help)
            for f in FEATURES
            if f.check and f.check.flag_help
        ),
        argument("name", "HOST", required=False),
    ],
    view="doctor.views.diagnosis",
    fails=lambda result: not result["healthy"],
)
