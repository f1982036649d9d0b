"""The progress bar of commands that work through many records."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Draw a bar on stderr, and yield `advance(newly_done, remaining)`.

    The total follows from each call, since work can arrive meanwhile. If stderr is not a terminal, nothing
    is drawn and None is yielded, so that the caller can skip counting what remains.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=None)

        def advance(newly_done: int, remaining: int) -> None:
            done = progress.tasks[0].completed + newly_done
            progress.update(bar, completed=done, total=done + remaining)

        yield advance
