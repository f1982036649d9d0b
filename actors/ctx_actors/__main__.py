"""`python -m ctx_actors ROOT [--woken]`: the detached service, as a client starts it."""

import os
import sys

from ctx_runtime.store.layout import Layout
from ctx_runtime.system import remove_file, replace_file


def main() -> int:
    layout = Layout(sys.argv[1])
    try:
        from ctx_actors.process import serve

        if not (layout.enabled and serve(layout, exits_when_idle="--woken" in sys.argv[2:])):
            remove_file(layout.waking)
    except Exception as error:
        # Nobody reads our stderr. The client that is waiting for us looks here.
        if os.path.isdir(layout.run):
            replace_file(layout.waking, [(str(error) or repr(error)).encode(errors="replace")], durable=False)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
