import configparser
import json
import os
import plistlib
import shlex
import shutil
import signal
import socket
import stat
from pathlib import Path

import pytest

from ctx_gateway import control, files, login
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from projects import eventually


@pytest.fixture(autouse=True)
def stopped(home):
    yield
    control.stop()


def test_one_gateway_runs_until_it_is_stopped_and_its_token_outlives_it(project):
    started, token = project.ctx("gateway", "start", "--port", 0), project.ctx("gateway", "token")
    assert token == {"token": files.token()} and token["token"] not in str(started)
    assert stat.S_IMODE(os.stat(files.path("token")).st_mode) == 0o600
    assert control.start()["pid"] == started["pid"]
    with pytest.raises(InvalidRequest, match=f"running on port {started['port']}"):
        control.start(started["port"] + 1)
    assert control.stop()["running"] is False
    assert files.leased_port() is None and files.token() == token["token"]


def test_whoever_takes_a_dead_gateways_port_is_told_nothing_and_named_as_the_cause(gateway):
    os.kill(gateway.pid, signal.SIGKILL)
    eventually(lambda: not files.is_running())
    with socket.create_server((files.HOST, gateway.port)) as stranger:
        assert control.status()["running"] is False
        with pytest.raises(Unavailable, match=f"port {gateway.port}: it is in use"):
            control.start(gateway.port)
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


@pytest.fixture
def systemctl(scratch, monkeypatch):
    """The only one on PATH. It notes what it is asked, and runs the unit's command as systemd would."""
    if login.login_service(1) is None or not login.login_service(1).file.endswith(".service"):
        pytest.skip("needs a system that has systemd units")
    program, unit = scratch / "bin" / "systemctl", shlex.quote(login.login_service(1).file)
    program.parent.mkdir()
    program.write_text(f"""#!/bin/sh
echo "$*" >> "$0.calls"
[ -e "$0.broken" ] && echo "Failed to connect to bus" >&2 && exit 1
exec >/dev/null 2>&1
[ "$2" = enable ] && while read -r line; do
    case $line in ExecStart=*) eval "exec ${{line#ExecStart=}}" & ;; esac
done < {unit}
exit 0
""")
    program.chmod(0o755)
    (program.parent / "ps").symlink_to(shutil.which("ps"))
    monkeypatch.setenv("PATH", str(program.parent))
    return program


def test_the_login_service_runs_the_gateway_and_can_be_removed(systemctl, home):
    with socket.create_server((files.HOST, 0)) as probe:
        port = probe.getsockname()[1]
    unit = Path(login.install(port))
    assert unit == home / ".config/systemd/user/ctx-gateway.service"
    assert control.status()["port"] == port and login.is_installed()
    assert files.token() not in unit.read_text()
    assert login.uninstall() == str(unit) and not unit.exists()
    verbs = [call.split()[1] for call in systemctl.with_suffix(".calls").read_text().splitlines()]
    assert verbs == ["daemon-reload", "enable", "disable"]


def test_connecting_offers_the_login_service_and_stands_if_that_fails(project, systemctl):
    with socket.create_server((files.HOST, 0)) as probe:
        port = probe.getsockname()[1]
    connect = ("connect", "aider", "http://127.0.0.1:9/v1", "--port", port)
    assert project.run(*connect, stdin="y\n").stderr == project.run(*connect, "--apply").stderr == ""
    assert "at every login?" in project.run(*connect, "--apply", stdin="n\n").stderr
    assert not login.is_installed()
    systemctl.with_suffix(".broken").touch()
    failed = json.loads(project.run(*connect, "--apply", stdin="y\n").stdout)
    assert failed["applied"] and "Failed to connect to bus" in failed["warnings"][0]
    systemctl.with_suffix(".broken").unlink()
    done = json.loads(project.run(*connect, "--apply", stdin="y\n").stdout)
    assert login.is_installed() and control.status()["port"] == port
    assert not any("ctx gateway start" in step or "ctx gateway install" in step for step in done["next"])


def test_an_install_that_systemd_refuses_leaves_no_unit(systemctl):
    systemctl.with_suffix(".broken").touch()
    with pytest.raises(Unavailable, match="Failed to connect to bus"):
        login.install(1)
    assert not login.is_installed()


def test_both_kinds_of_service_carry_an_awkward_home(home, monkeypatch):
    monkeypatch.setenv("CTX_HOME", awkward := str(home / '100% "mine"'))
    agent = plistlib.loads(login.login_service(9, "darwin").content)
    assert (agent["ProgramArguments"][-1], agent["EnvironmentVariables"]["CTX_HOME"]) == ("9", awkward)
    unit = configparser.ConfigParser(strict=False)
    unit.read_string(login.login_service(9, "linux").content.decode())
    assert shlex.split(unit["Service"]["Environment"]) == [f"CTX_HOME={awkward}"]
