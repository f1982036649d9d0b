"""No operation, on any route, shows an agent a record that is not for it."""

import json
import os
import shutil
from functools import partial

import pytest
import trio
from mcp import Client, StdioServerParameters

import fluffy_context
from ctx_cli.mcp_server.tools import TOOLS
from ctx_gateway.exposure import exposed_operations, route_of
from ctx_ipc import inbox, wire
from ctx_ipc.envelope import envelope_of
from ctx_ipc.host_event import EVENTS
from ctx_ipc.in_process import apply_inbox, run_in_process
from ctx_runtime.api.table import all_operations
from ctx_runtime.base.errors import CtxError
from ctx_runtime.memory.access import Memories
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.store.home import register_project
from ctx_runtime.store.lock import WriterLock
from gateways import running_gateway
from hook_calls import hook
from memory_calls import ask
from planted_records import (
    CANARY,
    FIELDS,
    PLANTED,
    RETIRED,
    SESSION,
    TOPIC,
    Rehearsal,
    calls_of,
    operations,
    outcome,
    plant,
)
from projects import CTX, opened

# What the real routes are tried with, since they cost more than a rehearsal: each state, and each kind.
TWINS = ("pin", "candidate", "note", "turn", "context", "skill", "document", "source")
SAMPLE = [p for p in PLANTED if p.variant == "fact" or (p.state == "visible" and p.variant in TWINS)]
# These need a person, a team or a file, and are tried only for what their refusals say.
REFUSED = ("team.", "exchange.", "journal.import", "journal.restore", "review.undo")
# They show retired records on purpose: what a decision once rested on, and what would be erased.
ABOUT_THE_PAST = ("decision.why", "forget.records")
BY_CANARY = {p.canary: p for p in PLANTED}


class Sweep:
    """Collects what the calls showed, and which of them were answered."""

    def __init__(self):
        self.leaks, self.seen, self.tried, self.answered = {}, set(), set(), set()

    def note(self, name, arguments, answer):
        asked = json.dumps(arguments)
        assert not CANARY.search(asked)
        self.tried.add(name)
        if not isinstance(answer, Exception):
            self.answered.add(name)
        wants_retired = name in ABOUT_THE_PAST or arguments.keys() & {"all", "status", "statuses"}
        for p in (BY_CANARY.get(match[0]) for match in CANARY.finditer(str(answer))):
            if p is None:
                continue
            if p.state == "visible":
                self.seen.add(p)
            elif not (p.state in RETIRED and (wants_retired or p.id in asked)):
                self.leaks.setdefault((name, p.canary), arguments)

    def run(self, call, chosen, planted=SAMPLE, thorough=False):
        for operation in chosen:
            for arguments in calls_of(operation, planted, thorough=thorough):
                if operation.name == "manifest.expand":
                    self._expand(call, arguments)
                else:
                    self.note(operation.name, arguments, outcome(call, operation.name, arguments))
        return self

    def _expand(self, call, arguments):
        options = {"query": TOPIC, "maxChars": 50_000, "knowledgeLimit": 100}
        manifest = call("manifest.compile", options)
        for item in manifest["selected"][-2:]:
            arguments |= {"compile": options, "manifestHash": manifest["identity"]["manifestHash"]}
            arguments["itemHash"] = item["itemHash"]
            self.note("manifest.expand", arguments, outcome(call, "manifest.expand", arguments))

    def check(self):
        assert not self.leaks, "\n".join(f"{leak}: {asked}" for leak, asked in self.leaks.items())
        assert [name for name in sorted(self.tried - self.answered) if not name.startswith(REFUSED)] == []
        assert "fact" in {p.variant for p in self.seen}


def in_order(available=None):
    """Reads again after the writes, which may have copied something. Removals come late."""
    reads, last = operations("read"), (".remove", ".done", ".govern")
    writes = sorted(operations("write"), key=lambda o: (o.name != "pin.remove", o.name.endswith(last)))
    maintenance = sorted(operations("maintenance"), key=lambda o: o.name == "forget.one")
    chosen = [*reads, *writes, *reads, *maintenance]
    return [operation for operation in chosen if available is None or operation.name in available]


@pytest.fixture
def planted(project):
    return plant(project)


def test_every_kind_can_be_planted():
    assert FIELDS.keys() == KINDS.keys()


def test_no_argument_of_any_read_or_write_shows_one(planted):
    with opened(planted) as store:
        sweep = Sweep().run(Rehearsal(planted, store), operations("read", "write"), PLANTED, thorough=True)
    sweep.check()
    with_text = {p for p in PLANTED if p.state == "visible" and p.kind not in ("use", "focus")}
    assert sweep.seen == with_text


@pytest.mark.parametrize("reason", ["sensitive", "scope_mismatch", "status_not_verified"])
def test_the_sweep_notices_a_rule_that_is_not_applied(planted, monkeypatch, reason):
    rule = Memories.hidden_because
    monkeypatch.setattr(Memories, "hidden_because", lambda *a: None if rule(*a) == reason else rule(*a))
    with opened(planted) as store:
        sweep = Sweep().run(Rehearsal(planted, store), [all_operations()["pin.list"]])
    assert sweep.leaks


def test_through_the_service_and_the_python_api_even_when_a_write_is_retried(planted):
    def twice(name, arguments):
        call = partial(client.call, name, request_id=os.urandom(8).hex(), **arguments)
        if all_operations()[name].kind == "write":
            sweep.note(name, arguments, outcome(call))
        return call()

    planted.start()
    with fluffy_context.Client(planted.root, session=SESSION) as client:
        (sweep := Sweep()).run(twice, in_order()).check()


def test_a_retried_write_does_not_show_what_has_become_secret(project):
    with project.client() as client:
        retry = partial(client.call, "memory.remember", {"text": "Tea is kept dry"}, request_id="once")
        key = retry()["knowledgeId"]
        assert retry()["statement"] == "Tea is kept dry"
        ask(project, "memory.edit", id=key, text="The vault opens with oolong", sensitivity="secret")
        assert retry()["knowledgeId"] == key and "oolong" not in str(retry())


def test_in_process(planted):
    def call(name, arguments):
        request = envelope_of(wire.request(name, arguments, client.origin)).request()
        lock = WriterLock(planted.layout)
        assert lock.acquire()
        return run_in_process(planted.layout, lock, request)

    with planted.client(session=SESSION) as client:
        Sweep().run(call, in_order()).check()


def test_from_the_v1_files(planted):
    shutil.rmtree(planted.layout.cache)
    reads = [read for read in operations("read") if not (read.needs_index or read.prefers_index)]
    with planted.client(session=SESSION) as client:
        assert client.call("context.orient")["explanation"]["mode"] == "v1-fallback"
        Sweep().run(client.call, reads).check()


def test_through_the_inbox_whatever_channel_the_message_claims(planted):
    def call(name, arguments):
        message = wire.request(name, arguments, client.origin)
        path = inbox.enqueue(client.place, message, envelope_of(message).request().caller)
        apply_inbox(store)
        return wire.result_of(inbox.take_receipt(path))

    with planted.client("cli", session=SESSION) as client, opened(planted) as store:
        Sweep().run(call, in_order([write.name for write in operations("write")])).check()


def test_over_rest(planted):
    def call(name, arguments):
        route = route_of(all_operations()[name])
        response = gateway.http.post(route, params={"project": str(planted.root)}, json=arguments)
        if response.is_error:
            raise CtxError(response.text)
        return response.json()

    register_project(str(planted.root))
    planted.start()
    with running_gateway() as gateway:
        Sweep().run(call, in_order([operation.name for operation in exposed_operations()])).check()


async def test_through_the_mcp_tools(planted):
    async def ask_tool(name, arguments):
        answer = await client.call_tool(tools[name], arguments)
        return CtxError(str(answer.content)) if answer.is_error else answer.structured_content

    def call(name, arguments):
        if isinstance(answer := trio.from_thread.run(ask_tool, name, arguments), CtxError):
            raise answer
        return answer

    planted.start()
    tools = {tool.operation: tool.name for tool in TOOLS.values()}
    server = StdioServerParameters(
        command=CTX, args=["agent", "serve"], cwd=planted.root, env=dict(os.environ)
    )
    async with Client(server) as client:
        (await trio.to_thread.run_sync(Sweep().run, call, in_order(tools))).check()


def test_through_the_hook_command(planted, routed):
    sweep = Sweep()
    for event in EVENTS:
        payload = {"session_id": event, "cwd": str(planted.root), "prompt": TOPIC, "tool_name": "Bash"}
        payload |= {"tool_input": {"command": TOPIC}, "error": TOPIC}
        sweep.note(event, payload, hook(planted, "claude-code", event, payload))
    assert sweep.leaks == {} and {"rule", "lesson"} <= {p.variant for p in sweep.seen}
