"""How a host says which of its settings send its model requests through the proxy.

A host that `ctx connect` can configure has a `WIRING` in the `proxy.py` of its folder. It only describes
the edits; making and undoing them is the same for all hosts.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.config.document import ConfigDocument, ConfigSyntax
from ctx_cli.hosts.core.config.tree import KeyPath
from ctx_cli.hosts.core.machine import Machine

PROVIDERS = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}


@frozen
class ProxyEdits:
    # Where the host's requests go now, if that can be told.
    upstream: str | None
    values: dict[KeyPath, Any]
    # The token is set there, or with `as_line` is added as one of the header lines that are there.
    token_path: KeyPath
    as_line: bool = False


@frozen
class ProxyWiring:
    file: Callable[[Machine], Path]
    syntax: ConfigSyntax
    # Given that file, the machine and the proxy's address. Raises InvalidRequest if it cannot be done.
    edits: Callable[[ConfigDocument, Machine, str], ProxyEdits]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""
