"""A conversation is killed in one real host, and another takes over."""

import os
import sys

import pytest

from hosts.sandbox import isolated
from projects import eventually

HOSTS = os.environ.get("CTX_HOSTS", "claude codex").split()
pytestmark = [
    pytest.mark.hosts,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces"),
    pytest.mark.skipif(not {"claude", "codex"} <= set(HOSTS), reason="needs Claude Code and Codex"),
]

REQUEST = "Make refunds idempotent in the payments API"


def kill_and_take_over(sandbox):
    killed, successor = sandbox.hosts
    sandbox.ctx("init")
    for host in sandbox.hosts:
        sandbox.ctx("integrate", host, "install", "--apply")
    sandbox.ctx("capture", "enable")
    steps = ("echo 'import quokka' > refund.py", "python3 refund.py", "touch .waiting; sleep 600")
    with sandbox.working(REQUEST, *map(sandbox.driver.shell, steps)):
        eventually((sandbox.project / ".waiting").exists, 120)
        sandbox.switch_to(successor)
        beside = sandbox.ask("continue")[0]
    sandbox.switch_to(successor)
    return killed, beside, sandbox.ask("continue")[0]


@pytest.mark.parametrize("hosts", ["claude codex", "codex claude"])
def test_the_first_request_of_the_other_host_has_the_handoff(hosts, tmp_path):
    killed, beside, after = isolated(kill_and_take_over, hosts, tmp_path)
    assert f"so leave its work to it: {killed}" in beside and REQUEST not in beside
    assert f"Last asked: {REQUEST}" in after and "running" not in after.partition("[ctx-context")[2][:400]
    assert "Unfinished: " in after and "refund.py (new)" in after
    assert "`python3 refund.py` failed" in after and "No module named 'quokka'" in after
