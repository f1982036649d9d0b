"""Running a command as a person does, on a pseudo-terminal."""

import os
import subprocess
from contextlib import suppress

import pytest

from projects import CTX


def on_a_terminal(project, *arguments, typed="", env=None):
    """All that the terminal showed. The command must succeed."""
    ours, theirs = pytest.importorskip("pty").openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with (
        open(ours, "r+b", buffering=0) as terminal,
        subprocess.Popen([CTX, *arguments], cwd=project.root, env=os.environ | (env or {}), **streams) as run,
    ):
        os.close(theirs)
        terminal.write(typed.encode())
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert run.returncode == 0, shown
    return shown.decode()
