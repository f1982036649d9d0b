"""Ask a yes-or-no question, and read the answer from a terminal or a pipe."""

import os
import select
import sys

from ctx_cli.output import write
from ctx_cli.text_layout import styled

_PIPED_ANSWER_SECONDS = 0.5


def confirm(question: str) -> bool:
    """Ask on stderr. With nobody to answer, the answer is no and nothing is asked."""
    if not _can_answer():
        return False
    answer = b""
    if not sys.stdin.isatty():
        answer = os.read(0, 1)
        if not answer:
            return False
    write(styled(f"{question} [y/N]", sys.stderr), sys.stderr)
    # Byte by byte, so that the answers to later questions stay in the pipe, where `select` sees them.
    while not answer.endswith(b"\n") and _can_answer() and (byte := os.read(0, 1)):
        answer += byte
    return answer.strip().lower() in (b"y", b"yes")


def _can_answer() -> bool:
    """An agent's shell may leave a pipe open and never write to it."""
    if sys.stdin is None or sys.stdin.isatty():
        return sys.stdin is not None
    return sys.platform != "win32" and bool(select.select([0], [], [], _PIPED_ANSWER_SECONDS)[0])
