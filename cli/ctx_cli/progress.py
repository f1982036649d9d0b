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
    from tqdm import tqdm

    with tqdm(desc=label, bar_format="{desc} {bar} {n_fmt}/{total_fmt} {remaining}", leave=False) as bar:

        def advance(newly_done: int, remaining: int) -> None:
            bar.total = bar.n + newly_done + remaining
            bar.update(newly_done)

        yield advance
