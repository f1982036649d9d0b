"""The beginning of an id works wherever the id does, if only one id begins so."""

import json
import re

import pytest

from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.model.kinds import KINDS
from memory_calls import ask
from planted_records import (
    IN_USER_STORE,
    PLANTED,
    TOPIC,
    Planted,
    Rehearsal,
    common_beginning,
    id_fields,
    id_of,
    is_session,
    naming,
    operations,
    outcome,
    plant,
    record_of,
    write,
)
from projects import opened

AMBIGUOUS = "more than one id begins with"
TWINS = [p for p in PLANTED if p.state == "visible" and p.variant in (*KINDS, "fact", "pin", "userfact")]
# Free text, which is stored as it is typed.
NOT_IDS = {("kb.create", "name"), ("kb.import", "name")}


@pytest.fixture
def planted(project):
    plant(project)
    write(project, [record_of(Planted("turn", "visible", "second"))])
    return project


def short(record_id):
    return record_id[:-4]


def comparable(answer, record_id):
    """Less what is new with each call, and with the id as it may be echoed."""
    text = re.sub(r'"(revision|\w*Hash)": "\w+"', "", json.dumps(answer)).replace(record_id, short(record_id))
    return re.sub(r'"(know|dead|note|snap|evt-use)-(?!planted)[\w-]+', "", text)


def test_in_every_argument_of_every_read_and_write(planted):
    wrong, taken = [], set()
    with opened(planted) as store:
        call = Rehearsal(planted, store)
        for operation in operations("read", "write"):
            for field in id_fields(operation):
                place = operation.name, field.name
                if place in NOT_IDS or field.name == "evidence":
                    continue
                for p in TWINS:
                    whole, common = p.id, common_beginning(p.kind)
                    if is_session(field):
                        whole, common = f"talk-{whole}", f"talk-{common}"
                    typed = (naming(operation, field, key) for key in (whole, short(whole), common, "x" * 9))
                    for calls in zip(*typed, strict=True):
                        if isinstance(expected := outcome(call, operation.name, calls[0]), CtxError):
                            continue
                        begun, ambiguous, unknown = (outcome(call, operation.name, c) for c in calls[1:])
                        if isinstance(begun, CtxError) or comparable(begun, whole) != comparable(
                            expected, whole
                        ):
                            wrong.append((*place, p.kind, str(begun)[:100]))
                        # What takes any text, such as a path, has no id to be unsure of.
                        elif isinstance(unknown, CtxError) and AMBIGUOUS not in str(ambiguous):
                            wrong.append((*place, p.kind, "ambiguous", str(ambiguous)[:100]))
                        taken.add(place)
    assert not wrong, "\n".join(map(str, wrong))
    places = {
        (o.name, f.name) for o in operations("read", "write") for f in id_fields(o) if f.name != "evidence"
    }
    # A Snapshot is named only together with its Context.
    untried = {place for place in places - taken - NOT_IDS if place[1] != "snapshot_id"}
    # Only a person may undo, and that is tried with the command.
    assert untried == {("review.undo", "ids")}


def test_for_a_snapshot_together_with_its_context(planted):
    context, snapshot = id_of("context", "visible"), id_of("snapshot", "visible")
    note = planted.call("note.add", message="Tea", contextId=short(context), snapshotId=short(snapshot))
    assert (note["contextId"], note["snapshotId"]) == (context, snapshot)


def test_for_the_users_store_from_a_project(planted):
    key = next(p.id for p in IN_USER_STORE if p.state == "visible")
    assert planted.call("search.get", id=short(key))["id"] == key
    assert planted.call("memory.edit", id=short(key), text="Tea is kept dry")["knowledgeId"] == key
    assert planted.call("memory.history", id=short(key))["id"] == key
    assert planted.call("forget.one", id=short(key), confirm=short(key))["ids"] == [key]


def test_in_maintenance_where_an_ambiguous_one_changes_nothing(planted):
    before = planted.journal_bytes()
    places = [(operation, field) for operation in operations("maintenance") for field in id_fields(operation)]
    assert {operation.name for operation, _ in places} == {
        *("forget.one", "forget.records", "session.delete", "team.accept", "team.share")
    }
    for operation, field in places:
        common = f"talk-{common_beginning('turn')}" if is_session(field) else common_beginning("knowledge")
        with pytest.raises(InvalidRequest, match=AMBIGUOUS):
            ask(planted, operation.name, **next(naming(operation, field, common)))
    assert planted.journal_bytes() == before

    note, held = id_of("note", "visible"), id_of("knowledge", "held", "fact")
    assert planted.ctx("forget", short(note), "--yes")["ids"][0] == note
    assert ask(planted, "team.accept", ids=[short(held)])["accepted"] == 1
    session = f"talk-{id_of('turn', 'visible')}"
    assert planted.ctx("sessions", "delete", short(session))["session"] == session
    planted.ctx("team", "connect", "git")
    context = id_of("context", "visible")
    assert planted.ctx("team", "share", short(context))["contextId"] == context


def test_for_an_item_of_a_manifest(planted):
    manifest = planted.call("manifest.compile", query=TOPIC)
    item = next(item for item in manifest["selected"] if "know-" in item["candidateId"])
    asked = {
        "manifestHash": manifest["identity"]["manifestHash"],
        "level": "structured",
        "compile": {"query": TOPIC},
    }
    for key in ("candidateId", "itemHash"):
        assert planted.call("manifest.expand", **asked, **{key: short(item[key])})[key] == item[key]
    with pytest.raises(InvalidRequest, match=AMBIGUOUS):
        planted.call("manifest.expand", **asked, candidateId=item["candidateId"].partition("planted")[0])
