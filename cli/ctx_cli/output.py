"""What commands print: JSON, or with `--format text` a view for people. Always UTF-8."""

import importlib
import json
import re
import sys
from collections.abc import Callable
from typing import Any, TextIO

# JSON leaves these as they are, and a terminal would obey them.
_CONTROL = re.compile("[\x7f-\x9f]")


def write(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    stream.flush()
    stream.buffer.write(text.encode("utf-8", "backslashreplace") + b"\n")
    stream.buffer.flush()


def show(result: Any, output_format: str, view: str | None) -> None:
    write(formatted(result, output_format, view))


def formatted(result: Any, output_format: str, view: str | None) -> str:
    """`view` names the function that turns the result into text, as `load` takes it."""
    if output_format == "json":
        text = json.dumps(result, ensure_ascii=False, indent=2)
        return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
    from ctx_cli.text_layout import outline, styled

    # A write that waits in the inbox has no result yet for its view to show.
    is_queued = isinstance(result, dict) and result.get("status") == "queued"
    text = (load(view) if view and not is_queued else outline)(result)
    # Any operation may warn of an argument that had no effect, whether or not its view has a place for that.
    if isinstance(result, dict) and result.get("warning", "") not in text:
        text += f"\nWarning: {result['warning']}."
    return styled(text, sys.stdout)


def load(name: str) -> Callable[..., Any]:
    """Import a function by its path below `ctx_cli`, such as `team.views.status`.

    Commands and the table of features name their handlers and views this way, so that a command imports
    only the code that it runs.
    """
    module, _, function = name.rpartition(".")
    found: Callable[..., Any] = getattr(importlib.import_module(f"ctx_cli.{module}"), function)
    return found
