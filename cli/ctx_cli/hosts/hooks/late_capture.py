"""Queue a turn for which its hook had no time left.

Scrubbing a turn loads much of the runtime. When the service does not answer and several hooks do that at
once, they reach their time limit first. Each then hands its turn to a process that the host does not wait
for. It goes through a pipe, so that nothing reaches the disk before it is scrubbed.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ctx_ipc.transport import Transport
from ctx_runtime.base.clock import timestamp
from ctx_runtime.base.system import spawn_detached
from ctx_runtime.workspace.layout import Place


def hand_over(client: Transport, operation: str, fields: dict[str, Any], asked_at: float) -> None:
    with suppress(OSError):
        child = spawn_detached([sys.executable, "-P", "-m", __name__], dict(os.environ), subprocess.PIPE)
        assert child.stdin
        with child.stdin as pipe:
            pipe.write(json.dumps([client.layout.root, client.origin, operation, fields, asked_at]).encode())


def _main() -> None:
    # Read before the slow import, since the hook cannot exit until the pipe has taken everything.
    root, origin, operation, fields, asked_at = json.load(sys.stdin.buffer)
    from ctx_ipc.offline_capture import queue_turn

    client = Transport(Place(root, origin["worktree"], origin["cwd"]), "hook")
    client.origin = origin
    queue_turn(client, operation, fields, timestamp(datetime.fromtimestamp(asked_at, UTC)))


if __name__ == "__main__":
    _main()
