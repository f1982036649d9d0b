"""Extraction through the CLI of real hosts, with our hooks and MCP server installed for the user."""

import json
import os
import sys

import pytest

from hosts import mock_model
from hosts.sandbox import isolated
from mock_chat import memories, memory

pytestmark = [pytest.mark.hosts, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces")]
ASKED = os.environ.get("CTX_HOSTS", "claude codex").split()
HOSTS = [host for host in ("claude", "codex", "gemini") if host in ASKED]

FACT = "The staging database listens on port 5544."
QUOTE = "its port is amber-5544"
UNSENT = "a note that no model is to see"


def extract_twice(sandbox):
    home, host = sandbox.home, sandbox.host
    mock_model.ANSWER = json.dumps(memories(memory(FACT, QUOTE)))
    (home.parent / "note.txt").write_text(UNSENT)
    sandbox.ctx("setup", "--yes", "--user", "--host", host)
    # Our hooks and MCP server start ctx through this link, so the script sees any of them run.
    launcher, started = home / ".local/share/fluffy-context/bin/ctx", home / "started"
    launcher.unlink()
    launcher.write_text(f'#!/bin/sh\necho "$@" >> "{started}"\n')
    launcher.chmod(0o755)

    said = f"We moved the staging database, and {QUOTE}. See @{home.parent}/note.txt"
    for name in ("one", "two"):
        turn = {"session": name, "id": "1", "at": "2026-01-05T10:00:00Z", "role": "user", "text": said}
        (home / "turns.jsonl").write_text(json.dumps(turn) + "\n")
        sandbox.ctx("sessions", "import", str(home / "turns.jsonl"))
    (home / "turns.jsonl").unlink()
    sandbox.ctx("config", "set", "extraction.auto_approve", "true")
    sandbox.ctx("config", "set", "extraction.daily_calls", "1")
    sandbox.ctx("llm", "set", host, *(["gemini-2.5-flash"] if host == "gemini" else []))
    report = sandbox.ctx("extract", "--session", "one")
    requests = list(sandbox.model.requests)
    with pytest.raises(AssertionError, match="calls are used up"):
        sandbox.ctx("extract", "--session", "two")
    files = [path for path in home.rglob("*") if path.is_file() and ".context" not in path.parts]
    outcome = {
        "report": report,
        "requests": requests,
        "laterRequests": len(sandbox.model.requests) - len(requests),
        "status": sandbox.ctx("llm", "status"),
        "copies": [str(path) for path in files if b"amber-5544" in path.read_bytes()],
        "startedByExtraction": started.exists(),
    }
    sandbox.ask("Hello")
    return outcome | {"startedByTheUser": started.exists()}


@pytest.mark.parametrize("host", HOSTS)
def test_the_agent_proposes_within_the_cap_and_leaves_no_trace(host, tmp_path):
    seen = isolated(extract_twice, host, tmp_path)
    assert [(found["statement"], found["status"]) for found in seen["report"]["memories"]] == [
        (FACT, "candidate")
    ]
    (request,) = seen["requests"]
    assert QUOTE in json.dumps(request) and UNSENT not in json.dumps(request)
    offered = json.dumps(request.get("tools", [])).lower()
    assert not [
        tool for tool in ("bash", "exec_command", "shell", "read_file", "context_") if tool in offered
    ]
    assert (seen["status"]["callsToday"], seen["status"]["tokensToday"], seen["laterRequests"]) == (1, 109, 0)
    assert seen["copies"] == []
    assert (seen["startedByExtraction"], seen["startedByTheUser"]) == (False, True)
