"""The review queue counts everything, and reads only what it lists or must judge."""

from attrs import evolve

from ctx_ipc import wire
from ctx_ipc.envelope import envelope_of
from ctx_runtime.model.events import stored
from ctx_runtime.model.memory import Deadend, Dispute, Knowledge
from ctx_runtime.model.record import FromTeam
from ctx_runtime.operations.execution import run_read
from memory_calls import ask
from projects import opened

AT = "2026-08-01T09:00:00.000Z"


def fact(key, **fields):
    return Knowledge(knowledge_id=key, statement=f"About {key}", created_at=AT, updated_at=AT, **fields)


def fill(project, plain):
    settled = fact("settled", status="verified")
    memories = [
        *(fact(f"candidate-{n}") for n in range(plain)),
        *(evolve(settled, knowledge_id=f"settled-{n}") for n in range(plain)),
        Deadend(deadend_id="deadend", attempt="Retrying", created_at=AT, updated_at=AT),
        fact("expired", expires_at=AT),
        fact("expired-edit", expires_at=AT, conflicts_with="settled-0"),
        fact("expiring", expires_at="2999-01-01T00:00:00.000Z"),
        fact("secret", sensitivity="secret"),
        fact("private", sensitivity="private"),
        fact("of-a-session", scope="session", scope_id="another"),
        fact("theirs", from_team=FromTeam(author="first", held=True)),
        fact("theirs-expired", from_team=FromTeam(author="first", held=True), expires_at=AT),
        fact("theirs-reopened", from_team=FromTeam(author="first")),
        fact("edit", conflicts_with="settled-0"),
        fact("rejected", status="rejected", conflicts_with="settled-0"),
        fact("disputed", status="verified", dispute=Dispute(reason="No", at=AT)),
        fact("groundless", status="verified", rests_on=("rejected",)),
        fact("rule", status="verified", kind="rule"),
    ]
    with opened(project) as store, store.batch() as batch:
        batch.add([stored("learned", memory.sealed()) for memory in memories])


def test_counts_are_exact_for_each_caller_at_any_limit(project):
    fill(project, 3)
    doubts = {"reported_wrong": 1, "premise_retired": 1, "unapproved_rule": 1, "conflict": 1}
    first = [
        "disputed",
        "groundless",
        "rule",
        "edit",
        "candidate-0",
        "candidate-1",
        "candidate-2",
        "expiring",
    ]
    for channel, rest in {
        "cli": ["secret", "private", "of-a-session", "theirs", "theirs-reopened"],
        "mcp": ["private"],
    }.items():
        ids = [*first, *rest, "deadend"]
        for limit in (0, 2, 5, 10**30):
            queue = ask(project, "review.list", channel=channel, limit=limit)
            assert [item["id"] for item in queue["items"]] == ids[:limit]
            assert (queue["total"], queue["counts"]) == (len(ids), doubts | {"candidate": len(ids) - 4})


def test_it_does_no_more_work_for_there_being_more(project):
    def steps_of_sqlite(plain):
        fill(project, plain)
        steps = []
        with opened(project) as store, project.client("cli") as client:
            request = envelope_of(wire.request("review.list", {"limit": 10}, client.origin)).request()
            store.index.db.set_progress_handler(lambda: steps.append(1), 1)
            assert run_read(store.index, request).unwrap()["counts"]["candidate"] == plain + 7
            return len(steps)

    assert steps_of_sqlite(20) * 1.1 > steps_of_sqlite(400)
