"""What the processes of 0.9.0 that outlive an upgrade rely on: command lines, the lease and the wire.

Every name here is spelt out, and not imported, so that it cannot change along with the source.
"""

import ast
import json
import subprocess
import sys

import pytest

import fluffy_context
from projects import editing, eventually
from raw_client import RawClient
from released.interfaces import REPOSITORY

RELEASED = "0.9.0"


@pytest.fixture
def start(project):
    """Run `python -P -m ...`, as a client, a login service and `ctx setup` do."""
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([sys.executable, "-P", "-m", *arguments]))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def lease_of(project):
    path = project.store / "run" / "lease.json"
    eventually(path.exists)
    return json.loads(path.read_text())


def test_the_command_starts_from_its_script_and_as_a_module():
    script = "import sys; from ctx_cli.entry import main; sys.exit(main())"
    for launch in (["-c", script], ["-m", "ctx_cli"]):
        printed = subprocess.check_output([sys.executable, "-P", *launch, "--version"])
        assert json.loads(printed) == fluffy_context.__version__


def test_a_released_client_can_wake_the_service_use_it_and_stop_it(project, start):
    root = str(project.root)
    service = start("ctx_actors", root, "--woken")
    lease = lease_of(project)
    assert (lease["protocolVersion"], lease["projectRoot"]) == (1, root)
    assert lease["version"] == fluffy_context.__version__
    origin = {"worktree": root, "cwd": root, "channel": "mcp", "host": None, "session": None}
    with RawClient(lease, {"Authorization": f"Bearer {lease['token']}"}) as client:
        assert f"x-ctx-proof: {lease['proof']}".lower().encode() in client.head.lower()

        def ask(operation, **arguments):
            request = {"id": operation, "op": operation, "args": arguments, "origin": origin}
            reply = client.ask(json.dumps(request).encode())
            assert reply.pop("id") == operation
            return reply

        assert ask("note.add", message="From before")["result"]["message"] == "From before"
        error = ask("note.resolve", id="note-none")["error"]
        assert error["code"] == "not_found" and "note-none" in error["message"]
        for operation in ("runtime.status", "runtime.reload", "runtime.stop"):
            assert list(ask(operation)) == ["result"]
    assert service.wait(60) == 0


def test_the_login_service_starts_the_gateway(project, start):
    gateway = start("ctx_gateway", "0")
    eventually(lambda: gateway.poll() is not None or project.ctx("gateway", "status")["running"])
    assert project.ctx("gateway", "status")["pid"] == gateway.pid
    project.ctx("gateway", "stop")
    assert gateway.wait(60) == 0


@pytest.mark.skipif(fluffy_context.__version__ == RELEASED, reason="only a higher version replaces a service")
def test_a_released_service_is_replaced(project, start, waking):
    """It imports some modules late, and an upgrade may have moved them, so it must not be left running."""
    service = start("ctx_actors", str(project.root))
    lease_of(project)
    with editing(project.store / "run" / "lease.json") as lease:
        lease["version"] = RELEASED
    project.ctx("note", "add", "Stops the old service")
    assert service.wait(60) == 0
    project.ctx("note", "add", "Wakes a new one")
    assert lease_of(project)["version"] == fluffy_context.__version__
    assert len(project.ctx("note", "list")) == 2


def test_the_source_still_names_each_event_type_that_replay_looks_for():
    """These come from observers, models and retention, which the recorded `journal` listing cannot reach."""
    released = {
        *("files.changed", "git.moved", "prompt.seen", "operation.used", "usage.carried", "search.made"),
        *("conversation.given", "conversation.worked", "record.forgotten", "journal.anchor"),
        *("session.ended", "session.read", "session.compacted", "turn.recorded", "turn.summarised"),
    }
    modules = (ast.parse(path.read_bytes()) for path in (REPOSITORY / "runtime").rglob("*.py"))
    named = {node.value for module in modules for node in ast.walk(module) if isinstance(node, ast.Constant)}
    assert released - named == set()
