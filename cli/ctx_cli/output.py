"""What commands print: JSON, or with `--format text` a view for people. Always UTF-8."""

import importlib
import json
import re
import sys
from typing import Any, TextIO

# JSON leaves these as they are, and a terminal would obey them.
_CONTROL = re.compile("[\x7f-\x9f]")


def write(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    stream.flush()
    stream.buffer.write(text.encode("utf-8", "backslashreplace") + b"\n")
    stream.buffer.flush()


def show(result: Any, output_format: str, view: str | None) -> None:
    """`view` names the function that turns the JSON into text.

    It is `module.function` for a module of `ctx_cli.views`, or `feature.module.function`.
    """
    if output_format == "json":
        text = json.dumps(result, ensure_ascii=False, indent=2)
        write(_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text))
        return
    from ctx_cli.views.layout import outline, styled

    render = outline
    if view and not (isinstance(result, dict) and result.get("status") == "queued"):
        module, _, function = view.rpartition(".")
        package = "ctx_cli" if "." in module else "ctx_cli.views"
        render = getattr(importlib.import_module(f"{package}.{module}"), function)
    write(styled(render(result), sys.stdout))
