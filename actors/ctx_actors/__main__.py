"""`python -m ctx_actors ROOT [--woken]`: the detached service, as a client starts it."""

import gc
import os
import sys
from contextlib import suppress

from ctx_runtime.base.system import remove_file, replace_file
from ctx_runtime.workspace.layout import Layout


def main() -> int:
    # Importing makes many objects and no garbage.
    gc.set_threshold(1_000_000)
    layout = Layout(sys.argv[1])
    try:
        from ctx_actors.process import serve

        if not (layout.enabled and serve(layout, exits_when_idle="--woken" in sys.argv[2:])):
            remove_file(layout.waking)
    except Exception as error:
        _tell_waiting_clients(layout, str(error) or repr(error))
        return 1
    return 0


def _tell_waiting_clients(layout: Layout, cause: str) -> None:
    """Nobody reads our stderr, so they look in `run/waking`."""
    try:
        replace_file(layout.waking, [cause.encode(errors="replace")], durable=False)
    except OSError:
        # A full disk has no room for the cause, but a hole takes none, and it tells them not to wait.
        with suppress(OSError):
            os.truncate(layout.waking, 1)


if __name__ == "__main__":
    sys.exit(main())
