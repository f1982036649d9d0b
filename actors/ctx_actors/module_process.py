"""Run a module of `ctx_cli` in a process of its own, for work that needs what only the host folders know."""

import subprocess
import sys
from typing import Any

import trio

from ctx_runtime.base.errors import Unavailable

# On Windows the child of a detached process would open a console window.
_NO_WINDOW: dict[str, Any] = {"creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}


async def run_module(module: str, *arguments: str, stdin: bytes | int = b"") -> bytes:
    """Return its stdout. If it fails, raise Unavailable with the last line of its stderr."""
    try:
        ended = await trio.run_process(
            # -P: a package in the project must never be imported in place of ours.
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=stdin,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
            **_NO_WINDOW,
        )
    except OSError as error:
        raise Unavailable(f"cannot start {sys.executable}: {error.strerror}") from None
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(last_line or f"{module} ended with status {ended.returncode}")
    return ended.stdout
