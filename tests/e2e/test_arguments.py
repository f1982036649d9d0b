"""No argument is ignored silently: it has an effect, or the answer warns that it has none."""

import ast
import inspect
from collections import defaultdict

import attrs
import pytest

from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.model.conversation import HostEvent
from ctx_runtime.store.config import SettingsFiles
from memory_calls import ask, govern, key
from planted_records import AT, PLANTED, TOPIC, Rehearsal, calls_of, id_of, operations, outcome, plant
from projects import opened

CONTEXT, SNAPSHOT = id_of("context", "visible"), id_of("snapshot", "visible")
FACT = id_of("knowledge", "visible", "fact")


def watched(handler, names):
    """The handler, noting in `names` each attribute of its request that it reads."""

    def run(store, caller, request):
        def read(self, name):
            names.add(name)
            return object.__getattribute__(self, name)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(type(request), "__getattribute__", read, raising=False)
            return handler(store, caller, request)

    return run


def test_every_read_and_write_reads_every_field_of_its_request(project):
    SettingsFiles(plant(project).layout).set(CAPTURE, True)
    twins, read = (
        [p for p in PLANTED if p.state == "visible" and p.variant in (p.kind, "fact")],
        defaultdict(set),
    )
    # One class serves every event of a host, and each event has its own part of it.
    readers = {o: HostEvent if o.request is HostEvent else o.name for o in operations("read", "write")}
    with opened(project) as store:
        call = Rehearsal(project, store)
        for operation, reader in readers.items():
            for arguments in calls_of(operation, twins):
                if operation.name == "manifest.expand" and "compile" not in arguments:
                    manifest = call("manifest.compile", {})
                    arguments = arguments | {"manifestHash": manifest["identity"]["manifestHash"]}
                    arguments["itemHash"] = manifest["selected"][0]["itemHash"]
                outcome(call, operation.name, arguments, watched(operation.handler, read[reader]))
    # Installed hooks send it, and it asks for nothing.
    read[HostEvent].add("transcript_path")
    unread = {o.name: attrs.fields_dict(o.request).keys() - read[reader] for o, reader in readers.items()}
    assert not any(unread.values()), str({name: fields for name, fields in unread.items() if fields})


@pytest.mark.parametrize("operation", operations("maintenance"), ids=lambda operation: operation.name)
def test_the_module_of_a_maintenance_operation_reads_every_field_of_its_request(operation):
    """These cannot be rehearsed, since they change the store themselves."""
    nodes = ast.walk(ast.parse(inspect.getsource(inspect.getmodule(operation.handler))))
    read = {
        n.attr for n in nodes if isinstance(n, ast.Attribute) and getattr(n.value, "id", None) == "request"
    }
    assert attrs.fields_dict(operation.request).keys() <= read


# The operation, arguments that need no warning, and those that have no effect beside them.
WITHOUT_EFFECT = [
    ("activity.observed", {}, {"contextId": CONTEXT}),
    ("activity.observed", {}, {"openOnly": True}),
    ("context.checkpoint", {"contextId": CONTEXT}, {"title": "Another title"}),
    ("context.checkpoint", {"contextId": CONTEXT}, {"absorbNotes": True}),
    ("context.diff", {"toSnapshotId": SNAPSHOT}, {"context": CONTEXT}),
    ("context.orient", {}, {"scope": "project"}),
    ("context.resume", {"contextId": CONTEXT}, {"scope": "project"}),
    ("forget.records", {"query": TOPIC, "dryRun": True}, {"confirm": "abc"}),
    ("memory.browse", {"status": "verified"}, {"all": True}),
    ("memory.discover", {"query": TOPIC, "all": True}, {"statuses": ["candidate"]}),
    ("memory.feedback", {"id": FACT, "verdict": "helped"}, {"reason": "It did"}),
    ("review.settle", {"ids": [id_of("note", "visible")], "verdict": "approve"}, {"reason": "Fine"}),
    ("search.query", {"query": TOPIC, "kind": "memory"}, {"session": "current"}),
    ("search.query", {"query": TOPIC, "kind": "turn"}, {"paths": ["src/pay.py"]}),
    ("search.query", {"query": TOPIC, "kind": "turn"}, {"scopeId": "mine"}),
    ("usage.report", {"since": AT}, {"days": 7}),
    ("usage.report", {"month": "2026-08"}, {"days": 7}),
    ("usage.report", {}, {"baselineSource": "manual"}),
]


def test_an_argument_that_has_no_effect_is_named_in_a_warning(project):
    plant(project)
    with project.client() as client:
        for operation, arguments, idle in WITHOUT_EFFECT:
            assert "warning" not in client.call(operation, arguments), operation
            assert f"`{next(iter(idle))}`" in client.call(operation, arguments | idle)["warning"], operation
    assert "warning" not in project.call("manifest.compile", scope="project")
    assert "Warning: `scope` has no effect without `query`." in project.text("orient", "--scope", "project")


def test_the_history_keeps_why_a_memory_was_verified_approved_or_restored(project):
    first, second = (project.call("memory.learn", statement=text) for text in ("Tea is dry", "Jam is sweet"))
    govern(project, first, "verify", reason="Measured")
    govern(project, first, "archive")
    govern(project, first, "restore", reason="Needed again")
    ask(project, "review.settle", ids=[key(second)], verdict="approve", reason="Tasted")
    ask(project, "memory.feedback", id=key(second), verdict="wrong", reason="Sour")
    ask(project, "review.settle", ids=[key(second)], verdict="approve", reason="Tasted again")
    reasons = [
        [e["reason"] for e in ask(project, "memory.history", id=key(m))["entries"]] for m in (first, second)
    ]
    assert reasons == [
        [None, "Measured", "Archived", "Needed again"],
        [None, "Tasted", "Sour", "Tasted again"],
    ]


@pytest.mark.parametrize("operation", ["activity.list", "activity.observed"])
def test_activity_is_listed_for_the_day_that_is_named(project, operation):
    plant(project).call("note.add", message="Tea")
    days = {day: project.call(operation, day=day)["items"] for day in ("2020-01-01", AT[:10])}
    assert days["2020-01-01"] == [] and {item["occurredAt"] for item in days[AT[:10]]} == {AT}


def test_export_refuses_two_different_files(project, scratch):
    assert "two different files" in project.refusal(
        "export", scratch / "a.jsonl", "--output", scratch / "b.jsonl"
    )
    assert not list(scratch.glob("*.jsonl"))
