"""Checkpoints and Notes. Each test holds on every route."""

import pytest

from ctx_runtime.base.errors import InvalidRequest, NotFound
from v1_rules import assert_valid_v1


def save(project, **arguments):
    return project.call("context.checkpoint", **arguments)


def test_a_second_checkpoint_is_a_patch_and_omitted_fields_carry_over(routed):
    first = save(
        routed, title="Pay", progressSummary=" Found it ", lastError="boom", pendingTasks=["test", " "]
    )
    second = save(routed, lastError=None, completed=["read"])
    assert (first["snapshot"]["mode"], second["snapshot"]["patch"]) == (
        "baseline",
        {"lastError": None, "completed": ["read"]},
    )
    assert second["context"]["id"] == first["context"]["id"] and second["context"]["usageCount"] == 2
    state = routed.call("context.resume", includeDetails=True)["details"]
    assert (state["progressSummary"], state["pendingTasks"], state["lastError"]) == (
        "Found it",
        ["test"],
        None,
    )
    routed.stop()
    assert assert_valid_v1(routed.store) == {first["context"]["id"]: state}


def test_the_title_the_conversation_and_the_branch_choose_the_context(routed, repository):
    def saved_to(**arguments):
        return save(routed, progressSummary=f"step {next(steps)}", **arguments)["context"]["id"]

    steps = iter(range(99))
    pay, refund = saved_to(title="Pay", session="one"), saved_to(title="Refund", session="two")
    assert pay != refund
    assert [saved_to(session="one"), saved_to(session="two"), saved_to()] == [pay, refund, refund]
    assert saved_to(title="Pay") == pay
    assert saved_to(title="Pay", new=True) not in (pay, refund)
    repository.git("switch", "-c", "other")
    saved_to()
    assert routed.call("project.status")["contextCount"] == 4


def test_nothing_new_saves_nothing(routed):
    empty = save(routed, title="Pay")
    assert (empty["status"], empty["snapshot"], empty["context"]["status"]) == ("no_change", None, "draft")
    assert routed.call("project.status")["contextCount"] == 0
    saved = save(routed, progressSummary="x")
    again = save(routed, contextId=saved["context"]["id"], title="Renamed", progressSummary="x")
    assert (again["status"], again["context"]) == ("no_change", saved["context"])


def test_a_checkpoint_that_comes_too_soon_is_shown_until_the_next_save(routed):
    routed.configure("[checkpoint]\nmin_interval_seconds = 3600\n")
    saved = save(routed, progressSummary="first")
    routed.call("note.add", message="still open")
    limited = save(routed, progressSummary="last words", absorbNotes=True)
    assert (limited["status"], limited["snapshot"]) == ("rate_limited", saved["snapshot"])
    assert limited["retryAt"] > saved["context"]["updatedAt"]
    oriented = routed.call("context.orient")
    assert oriented["resumeSummary"]["progressSummary"] == "first"
    assert oriented["unsavedCheckpoint"]["progressSummary"] == "last words"
    assert [note["message"] for note in oriented["notes"]] == ["still open"]
    assert "last words" in routed.call("manifest.compile")["text"]
    routed.configure("[checkpoint]\nmin_interval_seconds = 0\n")
    snapshot = save(routed, progressSummary="second", absorbNotes=True)["snapshot"]
    oriented = routed.call("context.orient")
    assert "unsavedCheckpoint" not in oriented and oriented["notes"] == []
    [note] = routed.call("note.list")
    assert (note["status"], note["absorbedBySnapshotId"]) == ("open", snapshot["snapshotId"])


def test_what_early_checkpoints_said_carries_over_unless_it_is_taken_back(routed):
    routed.configure("[checkpoint]\nmin_interval_seconds = 3600\n")
    save(routed, progressSummary="first")
    save(routed, risks=["a mistake"])
    assert save(routed, risks=[])["status"] == "no_change"
    assert "unsavedCheckpoint" not in routed.call("context.orient")
    save(routed, decisions=["row locks"], lastError="deadlock")
    save(routed, pendingTasks=["migrate"])
    routed.configure("[checkpoint]\nmin_interval_seconds = 0\n")
    assert save(routed, progressSummary="half done")["snapshot"]["patch"] == {
        "progressSummary": "half done",
        "lastError": "deadlock",
        "pendingTasks": ["migrate"],
        "decisions": ["row locks"],
    }


def test_protected_paths_never_reach_the_journal(routed):
    (routed.root / ".contextignored").write_text("!.env\n!secrets/\n!secrets/db.txt\n!node_modules/\n")
    protected = [".env", "a/node_modules/x.js", "secrets/db.txt"]
    paths = [*protected, str(routed.root / "src/tokenizer.py")]
    saved = save(routed, relatedFiles=paths)
    noted = routed.call("note.add", message="files", relatedFiles=paths)
    learned = routed.call("memory.learn", statement="files", paths=paths)
    assert saved["ignoredFiles"] == noted["ignoredFiles"] == learned["ignoredFiles"] == protected
    assert saved["snapshot"]["content"]["relatedFiles"] == noted["relatedFiles"] == ["src/tokenizer.py"]
    assert [path for path in protected if path.encode() in routed.journal_bytes()] == []


def test_notes_join_the_current_context_and_list_newest_first(routed):
    context = save(routed, progressSummary="x")["context"]["id"]
    joined = routed.call("note.add", message="joined", kind="problem")
    loose = routed.call("note.add", message="loose 🍵🍵", noContext=True)
    assert (joined["contextId"], loose["contextId"]) == (context, None)
    assert [note["message"] for note in routed.call("note.list", maxChars=8)] == ["loose …", "joined"]
    assert routed.call("note.resolve", id=joined["noteId"]) == routed.call(
        "note.resolve", id=joined["noteId"]
    )
    assert routed.call("note.list", openOnly=True) == [loose]
    assert [item["type"] for item in routed.call("activity.list")["items"]] == ["note", "note", "checkpoint"]
    assert routed.call("activity.list", since="2999-01-01")["items"] == []


def test_a_retried_write_is_applied_once_and_answered_alike(routed):
    with routed.client() as client:
        first, again = (client.call("note.add", {"message": "once"}, request_id="same") for _ in range(2))
    assert [first] == [again] == routed.call("note.list")


@pytest.mark.parametrize(
    ("operation", "arguments", "error", "cause"),
    [
        ("context.checkpoint", {"contextId": "ctx-none"}, NotFound, "no Context 'ctx-none'"),
        ("context.checkpoint", {"risks": "one"}, InvalidRequest, "risks must be a list"),
        ("context.checkpoint", {"progress": "x"}, InvalidRequest, "unknown field progress"),
        ("context.checkpoint", {"risks": ["x"] * 1001}, InvalidRequest, "risks has more than .* 1,000"),
        ("note.add", {"message": " \n"}, InvalidRequest, "message is empty"),
        ("note.add", {"message": "茶" * 22000}, InvalidRequest, "message is over the limit of 64 KiB"),
        ("note.add", {"message": "x", "snapshotId": "snap-1"}, InvalidRequest, "--snapshot needs --context"),
        ("note.list", {"limit": True}, InvalidRequest, "limit must be a whole number"),
        ("context.resume", {}, NotFound, "no Context to resume"),
        ("no.such", {}, InvalidRequest, "no operation"),
    ],
)
def test_a_bad_request_is_refused_by_name_and_writes_nothing(project, operation, arguments, error, cause):
    with pytest.raises(error, match=cause):
        project.call(operation, **arguments)
    assert project.journal_bytes() == b""


def test_a_note_on_a_branch_with_no_task_joins_the_one_that_orient_shows(project, repository):
    save(project, progressSummary="x")
    repository.git("switch", "-c", "feature")
    project.call("note.add", message="the sandbox key has expired")
    assert [note["message"] for note in project.call("context.orient")["notes"]] == [
        "the sandbox key has expired"
    ]
