"""Run the gateway at every login, as a systemd user unit or a launchd agent.

A proxied agent cannot work while the gateway is down, so the system has to start it. The service file
records the interpreter, the port and a few environment variables as they are at installation. A proxy
address that holds a password is left out, so that no secret is written to the file.
"""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

from attrs import frozen

from ctx_gateway import control, files
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.system import make_folder, remove_file, replace_file
from ctx_runtime.store.home import home

_UNIT, _LABEL = "ctx-gateway.service", "fluffy-context.gateway"
_COMMAND_SECONDS = 30
# A login service inherits almost nothing. The gateway needs these to find Git and trust the upstream.
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NO_PROXY", "no_proxy")
_PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")

Commands = tuple[tuple[str, ...], ...]


@frozen
class LoginService:
    """A service file, and the commands that load and unload it."""

    file: str
    content: bytes
    enable: Commands
    disable: Commands


def login_service(port: int, platform: str = sys.platform) -> LoginService | None:
    """None on a platform that has neither systemd nor launchd."""
    names = (*_KEPT_VARIABLES, *(name for name in _PROXY_VARIABLES if "@" not in os.environ.get(name, "")))
    environment = {name: os.environ[name] for name in names if name in os.environ} | {"CTX_HOME": home()}
    if platform == "darwin":
        return _launchd(control.command_line(port), environment)
    return _systemd(control.command_line(port), environment) if platform == "linux" else None


def is_installed() -> bool:
    service = login_service(0)
    return service is not None and os.path.exists(service.file)


def install(port: int | None) -> str:
    """Write the service and start it, in place of any running gateway. A failure leaves no service."""
    if (port := control.chosen_port(port)) == 0:
        raise InvalidRequest("a login service needs a port that stays the same; give --port another than 0")
    if (service := login_service(port)) is None:
        raise InvalidRequest(
            "there is no login service for this system; have it run `ctx gateway start` at login"
        )
    before = control.status()
    uninstall()
    control.stop()
    remove_file(files.path("failure"))
    try:
        make_folder(os.path.dirname(service.file))
        replace_file(service.file, [service.content], mode=0o600)
        if problem := next(filter(None, map(_run, service.enable)), None):
            raise Unavailable(f"{problem}; have your session run `ctx gateway start` at login instead")
        control.await_answer()
    except (Unavailable, OSError):
        uninstall()
        if before["running"]:
            control.start(before["port"])
        raise
    return service.file


def uninstall() -> str | None:
    """The file that was removed, if there was one."""
    service = login_service(0)
    if service is None or not os.path.exists(service.file):
        return None
    # These fail for a service that is not loaded, and without its file it is gone at the next login anyway.
    for command in service.disable:
        _run(command)
    remove_file(service.file)
    return service.file


def _systemd(command: list[str], environment: dict[str, str]) -> LoginService:
    lines = [
        "[Unit]",
        "Description=ctx gateway",
        "",
        "[Service]",
        "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
        "Restart=on-failure",
        "RestartSec=2",
        "# The projects' services that it wakes are not its to end.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    systemctl = ("systemctl", "--user")
    return LoginService(
        str(settings / "systemd" / "user" / _UNIT),
        os.fsencode("\n".join(lines)),
        enable=((*systemctl, "daemon-reload"), (*systemctl, "enable", "--now", _UNIT)),
        disable=((*systemctl, "disable", "--now", _UNIT),),
    )


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        word = word.replace(special, escaped)
    return f'"{word}"'


def _launchd(command: list[str], environment: dict[str, str]) -> LoginService:
    agent = {
        "Label": _LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
    }
    file = str(Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist")
    domain = f"gui/{Path.home().stat().st_uid}"
    return LoginService(
        file,
        plistlib.dumps(agent),
        enable=(("launchctl", "bootstrap", domain, file),),
        disable=(("launchctl", "bootout", f"{domain}/{_LABEL}"),),
    )


def _run(command: tuple[str, ...]) -> str | None:
    """Return why the command failed, or None if it succeeded."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except FileNotFoundError:
        return f"{command[0]} is not installed"
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"`{' '.join(command)}` failed: {error}"
    return f"`{' '.join(command)}` failed: {done.stderr.strip()}" if done.returncode else None
