"""The commands by which a host starts ctx.

They go into files that a team commits, so they are the same text on every POSIX machine. They find ctx
through a link in the home folder, since a host that was started from the desktop has a short PATH.
"""

import shlex

from ctx_cli.hosts.core.machine import LAUNCHER_FOLDER
from ctx_cli.hosts.core.marker import BLANK
from ctx_ipc.host_event import TOOL_CALL

# The link comes first because other programs are called ctx too.
_FIND = f'PATH="$HOME/{LAUNCHER_FOLDER}:$PATH"'


def hook_command(host: str, event: str, *, windows: bool, own_shell: bool = False) -> str:
    """With `own_shell` the result is one simple command, which a host may extend with a redirection."""
    call = f"ctx hook {host} {event}"
    if windows:
        # The one form that cmd, PowerShell and Git Bash all read alike.
        return call
    # A teammate without ctx gets neither noise nor, in Gemini, a prompt blocked by exit code 127.
    # Cursor runs Claude Code's hooks too, and may block a tool call whose hook prints no JSON.
    otherwise = "echo '{}'" if event == TOOL_CALL else "true"
    script = f"{_FIND} {call} 2>/dev/null || {otherwise} # {BLANK}"
    return f"/bin/sh -c {shlex.quote(script)}" if own_shell else script


def server_command(*, windows: bool) -> list[str]:
    """The lean server. A teammate's older ctx would refuse the flag, and merely ignores the variable."""
    call = ["ctx", "agent", "serve"]
    if windows:
        return [*call, "--lean"]
    return ["/bin/sh", "-c", f'{_FIND} CTX_MCP_TOOLS=lean exec ctx "$@" # {BLANK}', *call]
