"""A real host with no hooks, connected by `ctx connect`, against the mock model."""

import json
import os
import sys

import pytest

from hosts.sandbox import isolated

pytestmark = [pytest.mark.hosts, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces")]
HOSTS = [
    host for host in os.environ.get("CTX_HOSTS", "claude").split() if host in ("claude", "codex", "openclaw")
]

MEMORY = "Invoice rounding uses half-even mode in the billing module"
DEADEND = "the pool is capped by the database plan"
FAILING = "echo 'ECONNREFUSED: postgres connection pool exhausted' >&2; exit 3"


def turn_through_the_proxy(sandbox):
    sandbox.ctx("init")
    sandbox.ctx("knowledge", "verify", sandbox.ctx("learn", MEMORY)["knowledgeId"])
    attempt = "Retrying on ECONNREFUSED when the postgres connection pool is exhausted"
    sandbox.ctx("deadend", "verify", sandbox.ctx("deadend", attempt, "--reason", DEADEND)["deadendId"])
    sandbox.ctx("gateway", "start", "--port", "0")
    sandbox.ctx("connect", sandbox.host, "--apply")
    return sandbox.ask("How does invoice rounding work in the billing module?", sandbox.driver.shell(FAILING))


@pytest.mark.parametrize("host", HOSTS)
def test_a_connected_host_is_given_memory_for_its_prompt_and_its_error(host, tmp_path):
    first, *_, last = isolated(turn_through_the_proxy, host, tmp_path)
    assert (first.count(MEMORY), first.count(DEADEND)) == (1, 0)
    assert (last.count(MEMORY), last.count(DEADEND)) == (1, 1)

    def place(request):
        history = json.loads(request).get("messages") or json.loads(request)["input"]
        return [MEMORY in json.dumps(message) for message in history].index(True)

    assert place(first) == place(last)
