"""Find the host folders. No list of hosts exists: a folder with a `hook.py` in it is a host."""

import importlib
import os
from typing import Any


def hosts_with(module: str) -> list[str]:
    """The names of the host folders that have this module. Imports none of them."""
    here = os.path.dirname(__file__)
    return [
        name
        for name in sorted(os.listdir(here))
        if all(os.path.isfile(os.path.join(here, name, f"{each}.py")) for each in ("hook", module))
    ]


def load_from_hosts(module: str, attribute: str) -> dict[str, Any]:
    """Import `module` from each host folder that has it, and return its `attribute` by folder name."""
    return {
        name: getattr(importlib.import_module(f"{__package__}.{name}.{module}"), attribute)
        for name in hosts_with(module)
    }
