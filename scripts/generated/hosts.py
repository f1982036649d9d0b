"""The hosts' environment variables and headers, for the packages that may not import the host folders."""

from pathlib import Path

from ctx_cli.hosts.registry import HOSTS

_PATH = Path(__file__).parents[2] / "ipc" / "ctx_ipc" / "host_variables.py"
_DOCSTRING = '''"""The variables and headers in which agent hosts name a conversation or a sandbox.

`scripts/generate` writes this file from the `host.py` of each folder in `ctx_cli/hosts`. Edit those.
"""
'''


def pages() -> dict[Path, str]:
    text = _DOCSTRING
    for attribute in ("session_variables", "sandbox_variables", "session_headers"):
        names = dict.fromkeys(name for host in HOSTS.values() for name in getattr(host, attribute))
        items = "".join(f'    "{name}",\n' for name in names)
        text += f"\n{attribute.upper()} = [\n{items}]\n"
    return {_PATH: text}
