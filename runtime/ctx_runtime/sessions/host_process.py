"""Find the process of the host that runs a conversation, and tell later whether it is still alive.

A host that is killed sends no last event, and one that is thinking sends none either. Only its process tells
the two apart. It is looked at and never signalled.
"""

import re

import psutil

from ctx_runtime.model.conversation import HostProcess

_SHELLS = frozenset(("sh", "ash", "dash", "bash", "zsh", "fish", "cmd", "powershell", "pwsh"))
# The system works out a start time from the time of its boot, which moves when the clock is corrected.
_CLOCK_SLACK_SECONDS = 5


def host_process(hook_pid: int | None, host: str | None) -> HostProcess | None:
    """The nearest ancestor of a waiting hook that is neither a shell nor a launcher of that hook.

    None if no such hook can be seen, as when it runs in a container and its pid means another process here.
    """
    if not (hook_pid and hook_pid > 0 and host):
        return None
    runs_the_hook = re.compile(rf"\bhook\W{{1,3}}{re.escape(host.partition('-')[0])}", re.IGNORECASE).search
    try:
        process: psutil.Process | None = psutil.Process(hook_pid)
        if not (process and runs_the_hook(" ".join(process.cmdline()))):
            return None
        while process := process.parent():
            is_shell = process.name().lower().removesuffix(".exe") in _SHELLS
            if not (is_shell or runs_the_hook(" ".join(process.cmdline()))):
                return HostProcess(process.pid, round(process.create_time()))
    except (psutil.Error, OverflowError):
        pass
    return None


def is_alive(host: HostProcess) -> bool:
    """The start time tells it from a later process with the same pid, such as after a reboot."""
    try:
        process = psutil.Process(host.pid)
        is_same = abs(process.create_time() - host.started) <= _CLOCK_SLACK_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
