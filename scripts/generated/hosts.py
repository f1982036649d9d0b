"""The hosts' variables, headers and notices, for the packages that may not import the host folders."""

from pathlib import Path

from ctx_cli.hosts.registry import HOSTS

_PATH = Path(__file__).parents[2] / "ipc" / "ctx_ipc" / "host_variables.py"
_DOCSTRING = '''"""How agent hosts name a conversation, sandbox or shell, and how their own messages begin.

`scripts/generate` writes this file from the host folders in `ctx_cli/hosts`. Edit those.
"""
'''


def pages() -> dict[Path, str]:
    text = _DOCSTRING
    of_hosts = ("session_variables", "sandbox_variables", "session_headers")
    for attribute in (*of_hosts, "notice_tags", "notice_openings"):
        owners = (host if attribute in of_hosts else host.adapter for host in HOSTS.values())
        names = dict.fromkeys(name for owner in owners for name in getattr(owner, attribute))
        items = "".join(f'    "{name}",\n' for name in names)
        text += f"\n{attribute.upper()} = [\n{items}]\n"
    moving = (name for host in HOSTS.values() for name in (host.home_variable, host.transcript_variable))
    items = "".join(f'    "{name}",\n' for name in dict.fromkeys(moving) if name)
    text += f"\nFOLDER_VARIABLES = [\n{items}]\n"
    text += (
        "\n# The host that runs a command, by a variable in the command's environment.\nSHELL_VARIABLES = {\n"
    )
    for host in HOSTS.values():
        names = dict.fromkeys((*host.session_variables, *host.shell_variables))
        text += "".join(f'    "{name}": "{host.adapter.name}",\n' for name in names)
    return {_PATH: text + "}\n"}
